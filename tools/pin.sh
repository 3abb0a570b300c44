#!/usr/bin/env bash
# The workspace builds gen/ and sdk/ as they are, but "go get" and "go install" use the
# commits that go.mod names. This brings those up to date, and commits the result.
# With --check it only fails if one is stale.
set -euo pipefail
cd "$(dirname "$0")/.."
repository=github.com/redial-webhooks/redial mode=${1:-}

# pinned MODULE FOLDER prints the version of the folder that the module requires.
pinned() { awk -v path="$repository/$2" '$1 == path { print $2 }' "$1/go.mod"; }

# stale MODULE FOLDER succeeds if the pinned commit is gone, or the folder has changed since.
stale() {
  local version
  version=$(pinned "$1" "$2")
  if git merge-base --is-ancestor "${version##*-}" HEAD 2>/dev/null && git diff --quiet "${version##*-}" HEAD -- "$2" ':!sdk/typescript'; then
    return 1
  fi
  if [[ $mode == --check ]]; then
    echo "$1/go.mod requires $2 at $version, which is not $2 as it is now. Run make pin." >&2
    exit 1
  fi
}

# pin MODULE FOLDER has the module require the folder at HEAD. Unlike "go get", it does not
# fetch the old commit, which a rebase may have removed.
pin() {
  go mod edit -require "$repository/$2@$(git rev-parse HEAD)" "$1/go.mod"
  tools/from-checkout.sh go -C "$1" mod tidy
  sed -i.old "s|$repository/$2 v[^ ]*|$repository/$2 $(pinned "$1" "$2")|" go.work
  rm go.work.old
  git commit --quiet --message "Pin $2 to its latest commit" -- go.work "$1/go.mod" "$1/go.sum"
}

if [[ -n $(git status --porcelain -- go.work go.mod go.sum gen sdk ':!sdk/typescript') ]]; then
  echo 'A pin names a commit, so first commit the changes in gen/, sdk/ and go.mod.' >&2
  exit 1
fi
if stale sdk gen; then
  pin sdk gen
fi
if stale . sdk; then
  go mod edit -require "$repository/gen@$(pinned sdk gen)"
  pin . sdk
fi
