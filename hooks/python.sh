# Sets python to the one that ran `git agentpack init`.
python=
{ IFS= read -r python <"${0%/*}/python"; } 2>/dev/null

# A program that was started from the Dock has a bare PATH, which also lacks git-lfs and the tools that checks run.
if ! command -v git-agentpack >/dev/null; then
    { IFS= read -r folders <"${0%/*}/path" && export PATH="$PATH:$folders"; } 2>/dev/null || :
fi
