# shellcheck shell=bash disable=SC2154,SC2164
# Part of test-compose.sh: runs each block of docs/deployment.md that begins "# At the ...", in that host's folder.
# Only the example's names, folders and address are changed.

echo "Two hosts, by the steps of docs/deployment.md."
# Containers cannot reach the host's loopback, so the shop publishes on the host's address in an empty network.
docker network create "$id-between" >/dev/null
shop_host=$(docker network inspect --format '{{(index .IPAM.Config 0).Gateway}}' "$id-between")
shop_address=

at() { cd "$work/$1/$id-$1"; }

# follow HEADING: the blocks under it, in order.
follow() {
  local block host
  rm -f "$work"/block-*
  awk -v heading="$1" -v prefix="$work/block-" '
    /^##/ { wanted = index($0, heading) }
    /^```/ { file = "" }
    wanted && /^# At the / { file = prefix (++count) "-" $4 }
    file { print > file }' "$root/docs/deployment.md"
  for block in "$work"/block-*; do
    host=${block##*-}
    at "$host"
    step "$1, at the $host" bash -euo pipefail -c "$(sed -E "s/hedgerow-(shop|lender)/$id-\1/
      s|/srv/([a-z]+)-data|$work/\1/data|; s/192.0.2.10:7001/$shop_address/; s/192.0.2.10/$shop_host/" "$block")" </dev/null
  done
}

# check_fresh SERVICE HOST
check_fresh() {
  at "$2"
  check "only $1 exists at the $2" same "$1" "$(docker compose ps --all --services | words)"
  check_service "$1"
  check "$1 mounts only its volume and its tables" same "$(words <<<"$id-$2 $work/$2/data")" "$(mounts "$1")"
  check "$1 trusts nobody yet" same "[]" "$(inside "$1" hedgerow peer list --json)"
  check "$1's image has no demo table or script" same "" "$(docker run --rm --network none --entrypoint find \
    "$(inspect "$1" '{{.Image}}')" /data /usr/local/bin -name '*.csv' -o -name 'make-home*' 2>&1)"
}

copy_project "$work/shop/$id-shop"
copy_project "$work/lender/$id-lender"
follow "1. Settings"
follow "2. Make a home and start the service"
check_fresh active lender
check "active's ports are on loopback" same "127.0.0.1 127.0.0.1" "$(bindings active)"
check_fresh passive shop
check "passive's metrics are on loopback" same "$(words <<<"127.0.0.1 $shop_host")" "$(bindings passive)"
check "passive has no data set yet" same "[]" "$(inside passive hedgerow dataset list --json)"

shop_address=$(docker compose port passive 7001)
cp "$work/shop/$id-shop/shop.pem" "$work/lender/data"
cp "$work/lender/$id-lender/lender.pem" "$work/shop/data"
follow "3. Swap certificates"
follow "4. Load a data set and grant it"
follow "5. Train and predict"
check "every applicant has a row" same "$(wc -l <../data/applicants.csv)" "$(wc -l <scores.csv)"
check "some have scores" grep -q ",ok,credit@1" scores.csv

metrics() {
  exec 3<>"/dev/tcp/$(docker compose port active 7100 | tr : /)" && printf 'GET /metrics HTTP/1.0\r\n\r\n' >&3 && cat <&3
}
check "the host can read the metrics" says 'hedgerow_requests_total.*rpc="Score"' metrics

follow "6. Give an application a certificate"
check "the application has its files" same "ca.pem cert.pem key.pem" "$(cd ../web && echo *)"

same_scores() { inside active hedgerow predict credit applicants.csv | cmp - scores.csv; }
follow "Back up and restore"
check "the restored home gives the same scores" same_scores
step "down --volumes" docker compose down --volumes
step "up" docker compose up --wait
check "it left the organisation's home alone" same_scores

at shop
shared() { inside passive sh -c "hedgerow peer list && hedgerow dataset list"; }
before=$(shared)
step "start the demo at the shop, as if by mistake" env HEDGEROW_DEMO=1 docker compose up --wait
check "the real shop's peers, grants and data sets are as they were" same "$before" "$(shared)"
check "the real shop is on none of the demo's networks" same "$id-shop_organisation" "$(networks passive)"
