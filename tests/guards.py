"""A guard with no surface in front of it."""

from gatelist.catalog.requests import RequestBuilder
from gatelist.guard.guard import Guard
from gatelist.policy.request import Request


def guard_for(project, agent, surface="call", conversation=None, via=()):
    return Guard(RequestBuilder(project, project.policy(agent, via=via)), surface, conversation)


def begin(guard, key, arguments, client_prompts=False, **known):
    return guard.begin([Request(key, arguments, **known)], client_prompts)


async def check(guard, key, arguments, asker=None):
    return await guard.check(Request(key, arguments), asker=asker)
