"""OAuth sign-ins to remote servers. The SDK runs the flow, and stores and refreshes the tokens."""

import hashlib
import json
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gatelist.config.servers import ServerSpec
from gatelist.policy.errors import GatelistError
from gatelist.saving import save

if TYPE_CHECKING:
    from mcp.client.oauth import UserAuth

VERSION = 1
_MAX_WANTED = 100


class Login:
    """Belongs to a server's name and URL together, so a changed URL is never sent old tokens."""

    def __init__(self, spec: ServerSpec, state_dir: Path) -> None:
        self._spec = spec
        self._state_dir = state_dir
        self._folder = state_dir / "oauth"
        digest = hashlib.sha256(json.dumps([spec.name, spec.url]).encode()).hexdigest()
        self._record = self._folder / f"{digest[:32]}.json"

    def exists(self) -> bool:
        return self._record.exists()

    def auth(self) -> "UserAuth":
        """Sends the stored token and refreshes it. It never opens a browser."""
        return self._auth(self._read()["issuer"])

    def want(self, scopes: Iterable[str]) -> None:
        """Note scopes that the server has demanded, for the next sign-in to ask for as well."""
        with suppress(GatelistError, OSError):
            record = self._read()
            wanted = list(dict.fromkeys([*record.get("wanted", ()), *scopes]))
            self._write(record["issuer"], wanted[-_MAX_WANTED:])

    async def sign_in(self, open_url: Callable[[str], Awaitable[object]] | None = None) -> str:
        """Run the flow in a browser, and give the authorization server's name."""
        from mcp.client.oauth import (
            Challenge,
            OAuthError,
            PreRegistrationRequiredError,
            authorize_in_browser,
        )

        name = self._spec.name
        for folder in (self._state_dir, self._folder):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        step_up = None
        with suppress(GatelistError):
            if wanted := self._read().get("wanted"):
                params = {"error": "insufficient_scope", "scope": " ".join(wanted)}
                step_up = Challenge(server_url=self._spec.url, params=params)
        try:
            issuer = (await self._auth(None).discover()).authorization_server.issuer
            await authorize_in_browser(self._auth(issuer), step_up, open_url=open_url)
        except PreRegistrationRequiredError as error:
            raise GatelistError(
                f"{error.issuer} registers no clients by itself. Register one there, and set"
                f" client_id and callback_port under servers.{name}.oauth."
            ) from error
        except (OAuthError, ValueError) as error:
            raise GatelistError(f"The sign-in to '{name}' failed: {error}") from error
        self._write(issuer, [])
        return issuer

    async def sign_out(self) -> None:
        from mcp.client.oauth import OAuthError

        try:
            await self.auth().delete_tokens()
        except OAuthError as error:
            raise GatelistError(f"The sign-out of '{self._spec.name}' failed: {error}") from error
        self._record.unlink()

    def _read(self) -> dict[str, Any]:
        try:
            record: dict[str, Any] = json.loads(self._record.read_bytes())
            if record["version"] > VERSION:
                raise GatelistError(f"{self._record} is from a newer gatelist. Upgrade gatelist.")
            return {**record, "issuer": str(record["issuer"])}
        except (OSError, ValueError, LookupError, TypeError) as error:
            advice = f"Run `gatelist login {self._spec.name}`"
            raise GatelistError(f"{self._record} cannot be read. {advice}.") from error

    def _write(self, issuer: str, wanted: list[str]) -> None:
        record = {"version": VERSION, "issuer": issuer, "wanted": wanted}
        save(self._record, json.dumps(record).encode(), 0o600)

    def _auth(self, issuer: str | None) -> "UserAuth":
        """The client's secret goes only to `issuer`, whatever the server later points to."""
        from mcp.client.oauth import FileOAuthStore, OAuthApp, RegisteredClient, ServerSettings

        options = self._spec.oauth or {}
        client = None
        if issuer and options.get("client_id"):
            client = RegisteredClient(
                issuer=issuer,
                client_id=options["client_id"],
                client_secret=options.get("client_secret") or None,
            )
        port = options.get("callback_port")
        settings = ServerSettings(
            client=client,
            resource=options.get("resource") or None,
            scopes=options["scope"].split() if options.get("scope") else None,
            redirect_uri=f"http://localhost:{port}/callback" if port else None,
            allow_fixed_redirect_uri=bool(port),
        )
        app = OAuthApp(
            "gatelist",
            store=FileOAuthStore(self._folder, encryption_key=None),
            server_settings={self._spec.url: settings},
        )
        return app.auth(self._spec.url, user_id=self._spec.name)
