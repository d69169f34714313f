"""The eight tools that gatelist runs itself. They know no policy: a `Workspace` brings it.

Importing this loads the definitions alone.
"""

from gatelist.tools.native.definitions import TOOLS, Tool, ToolError

__all__ = ["TOOLS", "Tool", "ToolError"]
