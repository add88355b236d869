"""A run's tools for a model: definitions to send it, and a dispatcher for its calls."""

from crashlab.tools._definitions import (
    TOOLS,
    ToolDefinition,
    anthropic_tools,
    openai_responses_tools,
    openai_tools,
)
from crashlab.tools._dispatch import AsyncDispatcher, Dispatcher, ToolResult, Usage

__all__ = [
    "TOOLS",
    "AsyncDispatcher",
    "Dispatcher",
    "ToolDefinition",
    "ToolResult",
    "Usage",
    "anthropic_tools",
    "openai_responses_tools",
    "openai_tools",
]
