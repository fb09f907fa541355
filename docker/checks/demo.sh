# shellcheck shell=bash disable=SC2154,SC2164
# Part of test-compose.sh: the demo. It leaves the synthetic tables in each host's folder of tables.

demo=$id-demo
copy_project "$work/demo/$demo"
cd "$work/demo/$demo"

echo "The demo. Building the image takes a few minutes."
step "up --build --wait" docker compose up --build --wait
check "only the lender and the shop run" same "lender shop" "$(docker compose ps --services | words)"
check_service lender
check_service shop
check "kernels are filed under no particular processor" says "'generic', ''" inside lender python -c \
  "from numba.core.registry import cpu_target; print(cpu_target.target_context.codegen().magic_tuple())"
check "the lender's port is on loopback" same 127.0.0.1 "$(bindings lender)"
check "the shop publishes no port" same "" "$(bindings shop)"
check "the link has no way out" same true "$(docker network inspect --format '{{.Internal}}' "${demo}_demo-link")"

for party in lender shop; do
  check "$party is on its own network and the link" \
    same "$(words <<<"${demo}_demo-$party ${demo}_demo-link")" "$(networks $party)"
  check "$party mounts only its own volume" same "${demo}_demo-$party" "$(mounts $party)"
done
for service in lender-init lender-trust shop-init; do
  check_confined $service
  check "$service has no network" same none "$(networks $service)"
  check "$service mounts only its own volume and the certificates" \
    same "${demo}_demo-certificates ${demo}_demo-${service%-*}" "$(mounts $service)"
done

once() { docker compose run --rm --no-deps -T "$@" </dev/null 2>/dev/null; }
tables() { once "$1" find / -xdev -name loans.csv -o -name applicants.csv -o -name shop.csv | words; }
for service in lender lender-init lender-trust; do
  check "$service has only the lender's tables" same "/data/applicants.csv /data/loans.csv" "$(tables $service)"
done
for service in shop shop-init; do
  check "$service has only the shop's table" same /data/shop.csv "$(tables $service)"
done
check "only the two public certificates cross" same \
  $'/certificates/lender.pem:-----BEGIN CERTIFICATE-----\n/certificates/shop.pem:-----BEGIN CERTIFICATE-----' \
  "$(once lender-trust grep -r BEGIN /certificates | sort)"

step "one command trains and predicts" says ",ok,credit@1" inside lender train-and-predict
check "doctor finds no fault" inside lender hedgerow doctor
check "boosting trains" says "boosted@1" inside lender hedgerow train loans.csv --id phone --label defaulted \
  --with shop/customers --name boosted --algorithm boosting --trees 5
check "a few rows are scored, with reasons" says ",ok,credit@1" inside lender \
  sh -c "head -6 applicants.csv >/tmp/few.csv && hedgerow predict credit /tmp/few.csv --reasons 2"
check "the per-node exchange scores" says ",ok,credit@1" inside lender hedgerow predict credit /tmp/few.csv --exchange per-node
check "a report is drawn" inside lender hedgerow report credit --output /hedgerow/report.html
check "databases can be read" inside shop python -c "import sqlalchemy"
check "the lender compiled nothing to train and predict" compiled_nothing lender
check "the shop compiled nothing to answer" compiled_nothing shop

before=$(started)
step "up again" docker compose up --build --wait
check "it restarted neither service" same "$before" "$(started)"

step "stop" docker compose stop
for party in lender shop; do
  check "$party drained and exited cleanly" same 0 "$(inspect $party '{{.State.ExitCode}}')"
done
step "down" docker compose down
step "up after down" docker compose up --wait
check "the model survived, and gives the same scores" \
  inside lender sh -c "hedgerow predict credit applicants.csv | cmp - /hedgerow/scores.csv"

mkdir -p "$work/shop/data" "$work/lender/data"
inside shop cat shop.csv >"$work/shop/data/shop.csv"
inside lender cat loans.csv >"$work/lender/data/loans.csv"
inside lender cat applicants.csv >"$work/lender/data/applicants.csv"
step "stop the demo" docker compose stop
