"""The agent of the gate runs in the backup. It uses only the SDK's documented exports."""

from sluiceway_sdk import agent, tool


@tool
def search_policy(question):
    return "A jacket can be returned within 30 days of delivery."


@agent
def answer_correctly(question):
    search_policy(question)
    return "You can return a jacket within 30 days of delivery."


@agent
def answer_incorrectly(question):
    search_policy(question)
    return "You can return a jacket within 90 days of delivery."
