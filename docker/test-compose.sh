#!/usr/bin/env bash
# Checks the Compose demo, and rehearses docs/deployment.md as two projects. Needs Docker on Linux, and a shell.
# It works on copies of the project, under names of its own and on free ports, so a deployment beside it is safe.
set -euo pipefail
umask 022

root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
id=hedgerow-test-$$-$RANDOM
failures=0
unset "${!COMPOSE_@}" "${!HEDGEROW_@}"
export HEDGEROW_PORT=0 HEDGEROW_METRICS_PORT=0 COMPOSE_PROGRESS=plain

# check CLAIM COMMAND...: a failure is counted, and the other checks still run.
check() {
  if "${@:2}" >"$work/output" 2>&1; then
    echo "ok    $1"
  else
    echo "FAIL  $1" && sed 's/^/      /' "$work/output"
    failures=$((failures + 1))
  fi
}

# step NAME COMMAND...: nothing after it would make sense if it failed.
step() {
  local before=$failures
  check "$@"
  ((failures == before)) || exit 1
}

same() { [[ $1 == "$2" ]] || { printf 'expected: %s\nfound:    %s\n' "$1" "$2" && false; }; }
says() { local said; said=$("${@:2}" 2>&1) && echo "$said" && grep -qE -- "$1" <<<"$said"; }
refuses() { local said; ! said=$("${@:2}" 2>&1) && echo "$said" && grep -qE -- "$1" <<<"$said"; }
inside() { docker compose exec -T "$@" </dev/null; }
inspect() { docker inspect --format "$2" "$(docker compose ps --all --quiet "$1")"; }
words() { xargs -n 1 | sort | xargs; }
mounts() { inspect "$1" '{{range .Mounts}}{{or .Name .Source}} {{end}}' | words; }
# shellcheck disable=SC2016
networks() { inspect "$1" '{{range $name, $_ := .NetworkSettings.Networks}}{{$name}} {{end}}' | words; }
bindings() { inspect "$1" '{{range .NetworkSettings.Ports}}{{range .}}{{.HostIp}} {{end}}{{end}}' | words; }
started() { docker compose ps --quiet | xargs docker inspect --format '{{.Id}} {{.State.StartedAt}}' | sort; }

copy_project() {
  mkdir -p "$1"
  (cd "$root" && sed -n 's/^!//p' .dockerignore | xargs tar -c Dockerfile .dockerignore docker-compose.yml) | tar -C "$1" -x
}

clean_up() {
  local status=$? project
  set +e
  for project in "$work"/*/"$id"-*; do
    cd "$project" || continue
    ((status == 0)) || docker compose logs --tail 10
    docker compose --profile '*' down --volumes --rmi local --timeout 1 >/dev/null 2>&1
  done
  docker volume rm --force "$id-shop" "$id-lender" >/dev/null 2>&1
  docker network rm "$id-between" >/dev/null 2>&1
  cd / && rm -rf "$work"
}
trap clean_up EXIT

check_confined() {
  check "$1 is not root, is read-only and has no capabilities" \
    same "10001:10001 true [ALL]" "$(inspect "$1" '{{.Config.User}} {{.HostConfig.ReadonlyRootfs}} {{.HostConfig.CapDrop}}')"
}

check_service() {
  check_confined "$1"
  check "$1 is healthy, by hedgerow status" \
    same "healthy [CMD hedgerow status]" "$(inspect "$1" '{{.State.Health.Status}} {{.Config.Healthcheck.Test}}')"
  check "$1 cannot write to its root file system" refuses "Read-only file system" inside "$1" touch /var/tmp/file
  check "$1 compiled nothing to start" compiled_nothing "$1"
}

# numba adds whatever it compiles to its cache.
compiled_nothing() { inside "$1" diff --recursive --brief --new-file /opt/kernels /tmp/kernels; }

# shellcheck source=docker/checks/demo.sh
source "$root/docker/checks/demo.sh"
# shellcheck source=docker/checks/two-hosts.sh
source "$root/docker/checks/two-hosts.sh"

echo "$failures checks failed."
((failures == 0))
