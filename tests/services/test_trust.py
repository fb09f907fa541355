import contextlib
import signal
import socket
import stat
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

from hedgerow import Client
from hedgerow_common import checks
from hedgerow_common.errors import ConflictError, DeniedError, InputError, UnavailableError
from hedgerow_common.names import split_address
from hedgerow_common.trust import certificates, identity
from hedgerow_common.trust.certificates import KeyPair, issue, new_authority
from hedgerow_common.v1 import model_service_pb2 as pb
from hedgerow_common.v1.model_service_pb2_grpc import ModelServiceStub
from hedgerow_common.v1.split_service_pb2_grpc import SplitServiceStub
from tests.support.market import fresh_name
from tests.support.parties import link
from tests.support.proxy import Proxy
from tests.support.raw import channel, describe, peer_certificate, refusal
from tests.support.tables import as_rows

NO_CONNECTION = "UNAVAILABLE"


@pytest.fixture
def market(own_market):
    return own_market


def at_shop(market, pair, data_set="customers"):
    with channel(market.shop, pair) as opened:
        return refusal(lambda: describe(SplitServiceStub(opened), data_set))


def at_bank(market, pair):
    with channel(market.bank, pair) as opened:
        return refusal(lambda: ModelServiceStub(opened).ListModels(pb.ListModelsRequest(), timeout=10))


def application(market, *options):
    name = fresh_name()
    folder = market.world.folder / name
    market.bank.run("client", "add", name, "--output", folder, *options)
    (folder / "pair.pem").write_bytes((folder / "cert.pem").read_bytes() + (folder / "key.pem").read_bytes())
    return name, Client(address=market.bank.address, credentials=folder), KeyPair.load(folder / "pair.pem")


def finding(party, subject):
    return next(check["finding"] for check in party.json("doctor") if check["subject"] == subject)


def test_the_right_certificates_are_accepted(market):
    assert at_shop(market, peer_certificate(market.bank)) is None
    assert at_bank(market, application(market, "--manage")[2]) is None


@pytest.mark.parametrize("ask", [at_shop, at_bank])
def test_no_certificate_and_an_unknown_ca_are_refused(market, ask):
    assert ask(market, None) == NO_CONNECTION
    assert ask(market, issue(new_authority("bank"), "bank", identity.OPERATOR, 1)) == NO_CONNECTION


def test_there_is_no_plaintext_mode(market):
    with grpc.insecure_channel(market.shop.address, [("grpc.enable_http_proxy", 0)]) as plain:
        assert refusal(lambda: describe(SplitServiceStub(plain))) == NO_CONNECTION


def test_a_peer_is_its_ca_and_not_the_name_in_its_certificate(market):
    rival = market.world.party("active", "rival")
    own_data = market.share()
    link(rival, market.shop, "--dataset", own_data)
    forged = issue(identity.load(rival.home, identity.ORGANISATION_CA), "bank", "peer", 1)
    assert at_shop(market, forged, own_data) is None
    assert market.shop.json("audit")[-1]["peer"] == "rival"
    assert at_shop(market, forged) == "DENIED"
    assert at_shop(market, peer_certificate(rival)) == at_shop(market, peer_certificate(rival), "absent") == "DENIED"


def test_a_partners_certificates_open_nothing_at_the_active_party(market):
    authority = identity.load(market.shop.home, identity.ORGANISATION_CA)
    assert at_bank(market, issue(authority, "bank", identity.OPERATOR, 1)) == NO_CONNECTION
    assert at_bank(market, identity.load(market.shop.home, identity.SERVER)) == NO_CONNECTION
    assert at_bank(market, peer_certificate(market.bank)) == NO_CONNECTION


def test_applications_and_operators_open_nothing_at_a_partner(market):
    assert at_shop(market, application(market)[2]) == NO_CONNECTION
    assert at_shop(market, identity.load(market.bank.home, identity.OPERATOR_CLIENT)) == NO_CONNECTION
    assert at_shop(market, identity.load(market.shop.home, identity.OPERATOR_CLIENT)) == "DENIED"


def test_a_server_that_is_not_the_pinned_peer_is_refused(market):
    before = len(market.telco.json("audit"))
    market.bank.run("peer", "add", market.shop.home.public_certificate, "--address", market.telco.address)
    try:
        with pytest.raises(DeniedError, match="shop: wrong certificate: we don't trust them"):
            market.train()
        assert len(market.telco.json("audit")) == before
        assert finding(market.bank, "shop") == "wrong certificate: we don't trust them"
    finally:
        link(market.bank, market.shop)


def test_a_peer_is_reachable_by_name_or_through_a_proxy(market):
    with Proxy(market.shop.address) as proxy:
        for address in (market.shop.address.replace("127.0.0.1", "localhost"), proxy.address, market.shop.address):
            market.bank.run("peer", "add", market.shop.home.public_certificate, "--address", address)
            assert market.train().matched
        assert proxy.bytes > 10_000


def test_removing_a_peer_applies_on_open_connections(market):
    other = market.world.party("active", fresh_name())
    link(other, market.shop, "--dataset", "customers")
    with channel(market.shop, peer_certificate(other)) as opened:
        stub = SplitServiceStub(opened)
        assert describe(stub).columns
        market.shop.run("peer", "remove", other.name)
        assert refusal(lambda: describe(stub)) == "DENIED"
    assert at_shop(market, peer_certificate(other)) == NO_CONNECTION


def test_a_certificate_that_expires_stops_working_on_open_connections(market):
    seconds = 3
    as_peer = issue(identity.load(market.bank.home, identity.ORGANISATION_CA), "bank", "peer", seconds / 86400)
    as_operator = issue(identity.load(market.bank.home, identity.INTERNAL_CA), "bank", "operator", seconds / 86400)
    with channel(market.shop, as_peer) as to_shop, channel(market.bank, as_operator) as to_bank:
        calls = [
            lambda: describe(SplitServiceStub(to_shop)),
            lambda: ModelServiceStub(to_bank).ListJobs(pb.ListJobsRequest()),
        ]
        assert list(map(refusal, calls)) == [None, None]
        time.sleep(seconds)
        assert list(map(refusal, calls)) == ["DENIED", "DENIED"]


def test_an_application_can_be_limited_and_revoked(market):
    model, rows = market.train(), as_rows(market.loans[:2])
    name, limited, _ = application(market)
    assert len(limited.predict_rows(model.model, rows).predictions) == len(
        limited.predict(model.model, market.loans[:2])
    )
    for call in (
        limited.jobs,
        lambda: limited.delete(model.model),
        lambda: limited.export_model(model.model, market.file()),
    ):
        with pytest.raises(DeniedError, match="limited to predicting"):
            call()
    market.bank.run("client", "revoke", name)
    with pytest.raises(DeniedError, match="revoked"):
        limited.predict_rows(model.model, rows)


def test_only_the_operator_may_choose_per_node(market):
    model, (_, client, _) = market.train(), application(market, "--manage")
    for call in (
        lambda: client.predict_rows(model.model, as_rows(market.loans[:1]), exchange="per-node"),
        lambda: client.predict(model.model, market.loans, exchange="per-node"),
        lambda: client.train(
            market.loans, id="id", label="bad", name="x", partners=["shop/customers"], exchange="per-node"
        ),
    ):
        with pytest.raises(DeniedError, match="only the operator"):
            call()


def test_certificates_renew_without_a_restart(market):
    authority = identity.load(market.shop.home, identity.ORGANISATION_CA)
    issue(authority, "shop", "service", -1, ["localhost"]).save(market.shop.home.keys / identity.SERVER)
    assert finding(market.bank, "shop") == "their certificate has expired"
    assert finding(market.shop, "certificates") == "our certificate has expired"
    market.shop.run("renew")
    issue(identity.load(market.bank.home, identity.ORGANISATION_CA), "bank", "peer", -1).save(
        market.bank.home.keys / identity.PEER_CLIENT
    )
    with pytest.raises(DeniedError, match="our certificate has expired"):
        market.train()
    market.bank.run("renew")
    assert market.train().matched


def test_a_certificate_near_its_end_is_renewed_by_itself(world):
    home = world.party("passive", "shop").home
    kept = identity.load(home, identity.SERVER).certificate
    identity.renew_if_due(home)
    assert identity.load(home, identity.SERVER).certificate == kept
    issue(identity.server_authority(home), "shop", "service", 30, ["localhost"]).save(home.keys / identity.SERVER)
    identity.renew_if_due(home)
    assert certificates.days_left(identity.load(home, identity.SERVER).certificate) > 364


def test_doctor_names_each_fault_of_a_new_link(market):
    other = market.world.party("active", fresh_name())
    other.run("peer", "add", market.shop.home.public_certificate, "--address", other.address)
    assert finding(other, "shop") == "unreachable"
    assert "not serving" in finding(other, "service")
    other.run("peer", "add", market.shop.home.public_certificate, "--address", market.shop.address)
    assert finding(other, "shop") == "they don't trust us"
    market.shop.run("peer", "add", other.home.public_certificate)
    assert finding(other, "shop") == finding(market.shop, other.name) == "no grant"
    market.shop.run("peer", "grant", other.name, "--dataset", "customers")
    assert finding(other, "shop") == "grants shop/customers"
    assert other.exit_code == 1
    assert all(check["ok"] for check in market.bank.json("doctor"))
    assert market.bank.exit_code == 0


def test_doctor_names_a_protocol_version_mismatch(market, monkeypatch):
    monkeypatch.setattr("hedgerow_active.peers.descriptions.PROTOCOL_VERSION", 2)
    assert finding(market.bank, "shop") == "protocol version mismatch"
    monkeypatch.setattr("tests.support.raw.PROTOCOL_VERSION", 2)
    assert at_shop(market, peer_certificate(market.bank)) == "CONFLICT"


def test_pinning_shows_the_same_fingerprint_and_refuses_mix_ups(market, world):
    first = world.adopt(world.folder / "first")
    made = first.run("init", "active", "--name", "lender")
    pinned = market.telco.run("peer", "add", first.home.public_certificate)
    assert made.splitlines()[-1] == pinned.splitlines()[-1]
    namesake = world.party("active", "lender").home.public_certificate
    with pytest.raises(ConflictError, match="--replace"):
        market.telco.run("peer", "add", namesake)
    with pytest.raises(ConflictError, match="already pinned as lender"):
        market.telco.run("peer", "add", first.home.public_certificate, "--name", "other")
    with pytest.raises(InputError, match="own certificate"):
        market.telco.run("peer", "add", market.telco.home.public_certificate)
    with pytest.raises(InputError, match="not one CA certificate"):
        market.telco.run("peer", "add", first.home.keys / identity.PEER_CLIENT)
    with pytest.raises(ConflictError, match="already a home"):
        first.run("init", "passive", "--name", "again")


def test_both_services_answer_reflection(market):
    for server, pair, service in [
        (market.shop, peer_certificate(market.bank), "hedgerow.v1.SplitService"),
        (market.bank, application(market)[2], "hedgerow.v1.ModelService"),
    ]:
        with channel(server, pair) as opened:
            assert {service, "grpc.health.v1.Health"} <= set(ProtoReflectionDescriptorDatabase(opened).get_services())


def test_keys_and_state_are_readable_by_their_owner_only(market):
    market.scores(market.train(), market.loans[:5])
    for party in (market.bank, market.shop):
        public = {path.name for path in party.path.rglob("*") if stat.S_IMODE(path.stat().st_mode) & 0o077}
        assert public == {"hedgerow.toml", f"{party.name}.pem"}


def test_a_stopped_service_is_reported_plainly(market):
    market.bank.stop(signal.SIGTERM)
    with pytest.raises(UnavailableError, match="hedgerow serve"):
        market.client.models()
    status = market.bank.shell("status")
    assert (status.returncode, status.stderr) == (1, "")
    assert "not serving" in status.stdout


def test_a_storm_of_connections_during_renewals_does_not_crash_the_service(market):
    def connect(_):
        while time.monotonic() < end:
            with contextlib.suppress(OSError):
                socket.create_connection(split_address(market.shop.address), 1).close()
            checks.own_service(market.shop.home, wait=0.01)

    end = time.monotonic() + 4
    with ThreadPoolExecutor(8) as pool:
        storm = pool.map(connect, range(8))
        for _ in range(4):
            time.sleep(0.8)
            market.shop.run("renew")
        list(storm)
    assert checks.own_service(market.shop.home, wait=10).ok
