"""LangChain and the OpenAI Agents SDK, unpatched. The model's stand-in must be in the namespace."""

from pathlib import Path

from tests.stacks.environments import installed
from tests.support.namespace import pass_offline


def test_frameworks_for_models():
    for framework in ("langchain", "openai-agents"):
        installed(framework)
    pass_offline(Path(__file__).with_name("offline_models.py"), timeout=600)
