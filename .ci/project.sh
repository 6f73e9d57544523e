# shellcheck shell=bash
# For the checks that use the package as users do, in empty projects outside the checkout.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export npm_config_audit=false npm_config_fund=false npm_config_loglevel=error

# Enters a new project of that name, which has the README's first sample as readme.mjs.
new_project() {
  mkdir "$work/$1" && cd "$work/$1" || exit
  export NODE_NO_WARNINGS=1
  echo '{ "name": "project", "private": true }' >package.json
  cp "$root"/test/package/{same-classes.mjs,typed.ts} .
  node "$root/test/docs/samples.js" "$root/README.md" >readme.mjs
}

# Runs a command that starts the README's first sample, and checks what that prints.
runs_sample() {
  local output
  output=$("$@")
  diff <(printf '21.5\n1\n') - <<<"$output"
  echo "The sample runs: ${*##*/}"
}

# Runs a command that must fail, with the first argument in its output.
fails_with() {
  if "${@:2}" >"$work/failure" 2>&1; then
    echo "Expected a failure of: ${*:2}" >&2
    return 1
  fi
  grep -m 1 -oF -- "$1" "$work/failure" || { cat "$work/failure" >&2 && return 1; }
}
