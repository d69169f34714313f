"""Keeps a legacy server's call open while a modern client is away fetching the answers."""

import asyncio
import itertools
import os
from collections.abc import Callable

from gatelist.gateway.protocol.exchange import Exchange
from gatelist.gateway.request_state import INPUT_TIMEOUT, Parked, Retries, RetryState
from gatelist.mcp.wire import Json, RpcError


class Parking:
    def __init__(self, call: Parked, retries: Retries, state: RetryState | None) -> None:
        self._call, self._retries = call, retries
        self._name = os.urandom(16).hex()
        self._state = RetryState(
            approvers=state.approvers if state else {}, parked=self._name, counted=True
        )
        self._questions: dict[str, tuple[Json, asyncio.Future[Json]]] = {}
        self._numbers = itertools.count(1)
        self._outcome: Callable[[], None] | None = None
        self._expiry: asyncio.TimerHandle | None = None

    async def ask(self, request: Exchange, method: str, params: Json) -> Json:
        name = f"input_{next(self._numbers)}"
        future: asyncio.Future[Json] = asyncio.get_running_loop().create_future()
        params = {key: value for key, value in params.items() if key != "elicitationId"}
        self._questions[name] = ({"method": method, "params": params}, future)
        if self._expiry is None:
            self._park(request)
        try:
            return await future
        finally:
            self._questions.pop(name, None)

    def holds(self, outcome: Callable[[], None]) -> bool:
        """Keep the end of the call for the retry, if the client is away."""
        self._outcome = outcome if self._expiry else None
        return self._expiry is not None

    def resume(self, retry: Exchange) -> None:
        answers = retry.mapping("inputResponses")
        self._unpark()
        for name, (_, future) in list(self._questions.items()):
            if isinstance(answers.get(name), dict) and not future.done():
                future.set_result(answers[name])
                del self._questions[name]
        if self._outcome:
            self._outcome()
        elif self._questions:
            self._park(retry)

    def close(self) -> None:
        self._unpark()
        for _, future in self._questions.values():
            if not future.done():
                future.set_exception(RpcError("The client gave no answer."))

    def _park(self, request: Exchange) -> None:
        self._retries.parked[self._name] = self._call
        self._expiry = asyncio.get_running_loop().call_later(INPUT_TIMEOUT, self._call.cancel)
        inputs = {name: question for name, (question, _) in self._questions.items()}
        request.spawn(self._retries.require_input(request, {"inputRequests": inputs}, self._state))
        request.on_cancel = self._call.cancel

    def _unpark(self) -> None:
        self._retries.parked.pop(self._name, None)
        if self._expiry:
            self._expiry.cancel()
        self._expiry = None
