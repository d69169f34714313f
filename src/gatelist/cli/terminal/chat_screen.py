"""Draws a chat's frames. For a script, only the agent's words and listings go to stdout."""

import json

from gatelist.chat.frames import Frame
from gatelist.cli.exits import BAD_INPUT, NO, OK
from gatelist.cli.terminal.output import console, printable


class Screen:
    def __init__(self, *, as_json: bool, interactive: bool) -> None:
        self.exit_code = OK
        self._as_json = as_json
        self._interactive = interactive
        self._aside = console(stderr=not interactive)
        self._streamed = ""
        self._warned: set[str] = set()
        self._still_warned: set[str] = set()

    def draw(self, frame: Frame) -> None:
        if frame["type"] == "error":
            self.exit_code = BAD_INPUT
        elif frame.get("role") == "system" and frame["text"].startswith("[error]"):
            self.exit_code = max(self.exit_code, NO)
        if self._as_json:
            print(json.dumps(frame), flush=True)
        elif frame["type"] == "message":
            self._message(frame)
            if frame.get("cut"):
                self.note("This answer was cut off.", "yellow")
        else:
            self._event(frame)

    def note(self, text: str, style: str = "dim") -> None:
        self._aside.print(printable(text), style=style, soft_wrap=True)

    def _message(self, frame: Frame) -> None:
        text = frame["text"]
        if frame["role"] == "user":
            self.note(f"\n> {text}", "bold")
        elif frame.get("via"):
            self._brief(frame, text)
        elif frame["role"] == "system" and text.startswith("[error]"):
            self.note(text, "red")
        elif frame["role"] == "system" and text.startswith("[warning]"):
            self._warn(text)
        else:
            rest, self._streamed = text.removeprefix(self._streamed), ""
            print(printable(rest), end="" if text.endswith("\n") else "\n", flush=True)

    def _warn(self, text: str) -> None:
        """Once while it lasts: a turn that does not repeat a warning clears it."""
        if text not in self._warned | self._still_warned:
            self.note(text, "yellow")
        self._still_warned.add(text)

    def _event(self, frame: Frame) -> None:
        match frame:
            case {"type": "delta", "via": [], "text": text}:
                print(printable(text), end="", flush=True)
                self._streamed += text
            case {"type": "tool_call", "name": name, "arguments": arguments}:
                self._brief(frame, f"{name} {json.dumps(arguments, ensure_ascii=False)}", "cyan")
            case {"type": "tool_result", "verdict": "deny", "reason": reason, "source": source}:
                place = f" ({source})" if source else ""
                self.note(f"{_indent(frame)}  refused: {' '.join(reason.split())}{place}", "red")
            case {"type": "tool_result", "is_error": True, "text": text}:
                self._brief(frame, f"  failed: {text}", "yellow")
            case {"type": "tool_result", "name": "delegate"}:
                pass  # the delegate has just said it
            case {"type": "tool_result", "text": text} if self._interactive:
                self._brief(frame, f"  {text.strip() or 'done'}")
            case {"type": "ask_closed", "approved": True, "approver": approver} if approver:
                self.note(f"  approved by {approver}")
            case {"type": "error", "text": text}:
                self.note(text, "red")
            case {"type": "cancelled"}:
                print("\r", end="", flush=True)  # over the terminal's own ^C
                self.note("Stopped.", "yellow")
            case {"type": "session"}:
                self._warned, self._still_warned = self._still_warned, set()

    def _brief(self, frame: Frame, text: str, style: str = "dim") -> None:
        """The first line, as far as it fits."""
        first, *rest = text.splitlines() or [""]
        more = f" (+{len(rest)} {'line' if len(rest) == 1 else 'lines'})" if rest else ""
        line = _indent(frame) + printable(first[:1000]).replace("\t", " ")
        room = max(self._aside.width - len(more), 20)
        self.note((line if len(line) <= room else f"{line[: room - 3]}...") + more, style)


def _indent(frame: Frame) -> str:
    depth = len(frame["via"])
    return "  " * (depth + 1) + (f"[{frame['agent']}] " if depth else "")
