// Follows the chain at a fixed URL, and connects again a minute after it is dropped.
import { WebSocket } from "ws";

function follow() {
  const socket = new WebSocket(process.argv[2]);
  socket.on("open", () => socket.send('{"jsonrpc":"2.0","id":1,"method":"eth_subscribe","params":["newHeads"]}'));
  socket.on("message", async (text) => {
    const head = JSON.parse(text).params?.result;
    if (!head) return;
    const body = '{"jsonrpc":"2.0","id":1,"method":"eth_blockNumber"}';
    const { result } = await (await fetch(process.argv[2].replace("ws", "http"), { method: "POST", body })).json();
    console.log(Math.floor(Date.now() / 1000) - head.timestamp, result - head.number);
  });
  socket.on("close", () => setTimeout(follow, 60_000));
}
follow();
