"""An SSH server on loopback that takes git's pushes. Arguments: port, host key, the user's key."""

import asyncio
import shlex
import sys

import asyncssh


async def receive_pack(session):
    folder = shlex.split(session.command)[-1]
    pipe = asyncio.subprocess.PIPE
    git = await asyncio.create_subprocess_exec(
        "git", "receive-pack", folder, stdin=pipe, stdout=pipe
    )
    await session.redirect(stdin=git.stdin, stdout=git.stdout, send_eof=False)
    status = await git.wait()
    await session.stdout.drain()
    session.exit(status)


async def main(port, host_key, user_key):
    keys = {"server_host_keys": [host_key], "authorized_client_keys": user_key}
    await asyncssh.listen(
        "127.0.0.1", int(port), process_factory=receive_pack, encoding=None, **keys
    )
    await asyncio.Future()


asyncio.run(main(*sys.argv[1:]))
