// Written by `gatelist install opencode`. Run that again instead of editing this file.
// Throwing is how a plugin refuses, so a fault in here refuses too.
import { spawn } from "node:child_process"
import { existsSync } from "node:fs"
import { delimiter, isAbsolute, resolve } from "node:path"
import { fileURLToPath } from "node:url"

const COMMAND = []
const VARIABLES = {}
const FAILURE = ""
const RESULTS = false
const SEAM = null
const TIMEOUT_MS = 150_000
const MAX_DEPTH = 32

function judge(event) {
  return new Promise((resolve, reject) => {
    const refuse = (why) => reject(new Error(why))
    const failed = (why) => refuse(`${FAILURE}\n${why}`)
    const hook = spawn(COMMAND[0], COMMAND.slice(1), {
      cwd: event.cwd,
      env: { ...process.env, ...VARIABLES },
      stdio: ["pipe", "pipe", "pipe"],
      timeout: TIMEOUT_MS,
      killSignal: "SIGKILL",
    })
    let reply = ""
    let reason = ""
    hook.stdout.setEncoding("utf8").on("data", (text) => (reply += text))
    hook.stderr.setEncoding("utf8").on("data", (text) => (reason += text))
    hook.on("error", (error) => failed(error.message))
    hook.on("close", (status, signal) => {
      if (status === 0) resolve(reply)
      else if (status === 2 && reason) refuse(reason.trim())
      else failed(reason.trim() || signal || status)
    })
    hook.stdin.on("error", () => {}) // its status tells why it stopped reading
    hook.stdin.end(JSON.stringify(event))
  })
}

// opencode opens an `@file` itself, also one in the prompt that a model writes for a sub-agent.
function attachmentRead({ type, url, source }) {
  if (type !== "file") return []
  if (source?.type === "resource") {
    const resource = { server: source.clientName, uri: source.uri }
    return [{ tool_name: "read_mcp_resource", tool_input: resource }]
  }
  if (!url.startsWith("file:")) return []
  return [{ tool_name: "read", tool_input: { filePath: fileURLToPath(url) } }]
}

export const Gatelist = async ({ client, directory }) => {
  const agents = new Map()
  const typed = new Map()
  const tickets = new Map()
  let settings

  async function caller(sessionID, ownAgent) {
    const chain = []
    let root = sessionID
    for (let id = sessionID; id; ) {
      const session = (await client.session.get({ path: { id } })).data
      const agent = (id === sessionID && ownAgent) || agents.get(id) || session?.agent
      if (!session || !agent || chain.length > MAX_DEPTH) {
        throw new Error("gatelist: the call is denied, because its agent is not known")
      }
      chain.unshift(agent)
      root = id
      id = session.parentID
    }
    return {
      session_id: root,
      cwd: directory,
      agent_type: chain.pop(),
      ancestors: chain,
      mcp_servers: Object.keys((await client.mcp.status()).data),
    }
  }

  return {
    config: async (config) => {
      settings = config
      if (!SEAM) return
      const folders = (process.env.PATH ?? "").split(delimiter).filter(isAbsolute)
      const shell = ["/", ...folders].map((folder) => resolve(folder, SEAM)).find(existsSync)
      if (shell) config.shell = shell
    },
    "shell.env": async ({ sessionID, callID }, { env }) => {
      Object.assign(env, tickets.get(`${sessionID} ${callID}`))
    },
    "chat.params": async ({ sessionID, message }) => {
      agents.set(sessionID, message.agent)
    },
    // A typed command's agent is known only once its message is made.
    "command.execute.before": async ({ sessionID, command, arguments: request }) => {
      const { source } = (await client.command.list()).data.find(({ name }) => name === command)
      if (source === "command") return
      typed.set(sessionID, {
        hook_event_name: "UserPromptExpansion",
        expansion_type: source === "mcp" ? "mcp_prompt" : "slash_command",
        command_name: command,
        command_args: request,
      })
    },
    "chat.message": async ({ sessionID }, { message, parts }) => {
      const events = [typed.get(sessionID) ?? [], ...parts.map(attachmentRead)].flat()
      typed.delete(sessionID)
      for (const event of events) {
        await judge({ ...(await caller(sessionID, message.agent)), ...event })
      }
    },
    "tool.execute.before": async ({ sessionID, callID, tool }, { args }) => {
      const call = { tool_use_id: callID, tool_name: tool, tool_input: args ?? {} }
      // opencode passes over a shell that is missing without a word.
      const seam = /\/gatelist-shell$/.test(settings?.shell) && existsSync(settings.shell)
      const reply = await judge({ ...(await caller(sessionID)), ...call, seam })
      if (reply) tickets.set(`${sessionID} ${callID}`, JSON.parse(reply))
    },
    "tool.execute.after": async ({ sessionID, callID, tool, args }, result) => {
      tickets.delete(`${sessionID} ${callID}`)
      if (!RESULTS && tool !== "grep") return
      const call = { tool_use_id: callID, tool_name: tool, tool_input: args ?? {} }
      const event = { hook_event_name: "PostToolUse", tool_response: result }
      const reply = await judge({ ...(await caller(sessionID)), ...call, ...event })
      if (reply) Object.assign(result, JSON.parse(reply))
    },
  }
}
