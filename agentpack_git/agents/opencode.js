// Added by `git agentpack init`; `git agentpack uninstall` takes it out.
// It passes opencode's events to `git agentpack hook`, in the shape of Claude Code's, and applies the answers.
// No layout suits every project, so it is one statement, which formatters and linters are told to pass over.
// ESLint warns of a directive that silences nothing, so it is given one rule to silence.
/* eslint-disable */
/* eslint no-empty-function: "error" */
// biome-ignore format: written by git agentpack
// prettier-ignore
export async function GitAgentpack({ client, directory }) {
  const { execFile } = await import("node:child_process")
  const EDIT_TOOLS = ["edit", "multiedit", "write", "apply_patch"]
  // The sessions that were created in this run. Any other one has been resumed.
  const created = new Set()
  // The agent and the model of each session, which a message of ours must not change.
  const speakers = new Map()
  // The session that each subagent works for. Its events are sent as that session's, as Claude Code sends them.
  const parents = new Map()
  // Sessions whose turn failed or was interrupted, so that their idleness is no stop of the model's own.
  const failed = new Set()

  // Any failure is silence, as where git agentpack is not installed.
  const ask = (name, session, more) =>
    new Promise((resolve) => {
      const child = execFile("git", ["agentpack", "hook", "opencode"], { cwd: directory }, (_, printed) => {
        try {
          const answer = JSON.parse(printed)
          resolve(answer.hookSpecificOutput ?? answer)
        } catch {
          resolve({})
        }
      })
      child.stdin.on("error", () => {})
      const who = parents.has(session) ? { session_id: parents.get(session), agent_id: session } : { session_id: session }
      child.stdin.end(JSON.stringify({ hook_event_name: name, ...who, cwd: directory, ...more }))
    }).catch(() => ({}))

  return {
    "chat.message": async ({ sessionID }, { message, parts }) => {
      const texts = parts.filter((part) => part.type === "text")
      const last = texts.at(-1)
      if (!last || parents.has(sessionID)) return
      const prompt = texts.filter((part) => !part.synthetic).map((part) => part.text).join("\n")
      const answers = []
      const source = created.has(sessionID) ? "startup" : "resume"
      if (!speakers.has(sessionID)) answers.push(await ask("SessionStart", sessionID, { source }))
      speakers.set(sessionID, { agent: message.agent, model: message.model })
      failed.delete(sessionID)
      answers.push(await ask("UserPromptSubmit", sessionID, { prompt }))
      const text = answers.map((answer) => answer.additionalContext).filter(Boolean).join("\n")
      if (text) parts.push({ ...last, id: `${last.id}a`, text, synthetic: true })
    },

    "tool.execute.after": async ({ tool, sessionID, args }, result) => {
      if (typeof result?.output !== "string") return
      if (tool === "bash" || EDIT_TOOLS.includes(tool)) {
        const response = { output: result.output, exit: result.metadata?.exit, outputPath: result.metadata?.outputPath }
        const answer = await ask("PostToolUse", sessionID, { tool_name: tool, tool_input: args, tool_response: response })
        result.output = answer.updatedToolOutput?.stdout ?? result.output
        if (answer.additionalContext) result.output += `\n\n${answer.additionalContext}`
      }
    },

    "experimental.session.compacting": async ({ sessionID }, { context }) => {
      const { additionalContext } = await ask("SessionStart", sessionID, { source: "compact" })
      if (additionalContext) context.push(`End the summary with this, word for word:\n${additionalContext}`)
    },

    event: async ({ event: { type, properties } }) => {
      if (type === "session.created") {
        const { id, parentID } = properties.info
        created.add(id)
        if (parentID) parents.set(id, parents.get(parentID) ?? parentID)
      }
      const id = properties?.sessionID
      if (type === "session.error") failed.add(id)
      if (type !== "session.idle" || parents.has(id) || failed.has(id)) return
      const { reason } = await ask("Stop", id)
      if (!reason) return
      const body = { ...speakers.get(id), parts: [{ type: "text", text: reason }] }
      await client.session.prompt({ path: { id }, body }).catch(() => {})
    },
  }
}
