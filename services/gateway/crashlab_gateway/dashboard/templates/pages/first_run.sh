export CRASHLAB_URL={{ url }}
{% if new_key %}
export CRASHLAB_API_KEY={{ new_key }}
{% endif %}
python3 - <<'AGENT'
import json, os, urllib.request

def post(path, credential, **body):
    headers = {"Authorization": "Bearer " + credential, "Content-Type": "application/json"}
    url = os.environ["CRASHLAB_URL"] + "/v1/runs" + path
    return json.load(urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), headers)))

run = post("", os.environ["CRASHLAB_API_KEY"], scenario="swap-deep", agentName="first-agent")
path, token, task = "/" + run["runId"], run["token"], run["context"]
order = dict(tokenIn=task["tokenIn"]["address"], tokenOut=task["tokenOut"]["address"], amountIn=task["amountIn"])
quote = post(path + "/quote", token, **order)
if quote["policy"]["eligible"]:
    post(path + "/swap", token, quoteId=quote["quoteId"], **order)
print(post(path + "/finish", token)["summary"])
AGENT
