"""Uses a gateway with OpenAI's own client: chat.py BASE_URL KEY."""

import json
import sys

import openai
from openai.types.chat import ChatCompletionMessageParam

client = openai.OpenAI(base_url=sys.argv[1], api_key=sys.argv[2], max_retries=0)
costs: list[float] = []


def asking(text: str) -> list[ChatCompletionMessageParam]:
    return [{"role": "user", "content": text}]


def streamed(text: str) -> list[str]:
    parts = []
    options = {"plugins": ["web"], "max_tokens": 10**9}
    for chunk in client.chat.completions.create(
        model="fast",
        messages=asking(text),
        stream=True,
        stream_options={"include_usage": True},
        extra_body=options,
    ):
        print(chunk)
        parts += [choice.delta.content for choice in chunk.choices if choice.delta.content]
        if chunk.usage:
            costs.append(chunk.usage.model_dump()["cost"])
    return parts


def failure(text: str) -> int | None:
    try:
        streamed(text)
    except openai.APIError as error:
        print(error)
        return getattr(error, "status_code", None)
    raise AssertionError(f"{text} did not fail")


assert [model.id for model in client.models.list()] == ["fast", "deliberate", "embedder"]
assert streamed("one") == ["Hel", "lo"]
assert costs == [0]
assert [failure(text) for text in ("fail", "wrong", "break")] == [502, 400, None]
streamed("two")

answer = client.chat.completions.create(
    model="deliberate",
    messages=[{"role": "system", "content": "Be brief."}, *asking("ETH?")],
    tools=[{"type": "function", "function": {"name": "price", "parameters": {"type": "object"}}}],
)
choice = answer.choices[0].model_dump()
assert choice["finish_reason"] == "tool_calls"
assert choice["message"]["tool_calls"][0]["function"] == {"name": "price", "arguments": '{"token":"ETH"}'}
embedded = client.embeddings.create(model="embedder", input="a memory")
assert embedded.data[0].embedding == [0.5, 0.25]
whole = client.chat.completions.create(model="fast", messages=asking("three"))
assert whole.choices[0].message.content == "Hello"
costs += [reply.model_dump()["usage"]["cost"] for reply in (answer, embedded, whole)]

streamed("four")
assert failure("five") == 402
print(json.dumps(costs))
