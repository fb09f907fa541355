# mypy: disable-error-code="import-not-found"
"""SecretFlow's RR22 intersection from CSV to CSV, without TLS. The first party alone learns it, as `scores`."""

from importlib.metadata import version
from pathlib import Path

from benchmarks.speed.peers.messages import ANSWER, ID, Answer, read_request, timed, write
from benchmarks.speed.peers.network import ADDRESSES, loopback_bytes, run_parties


def party(rank: int) -> None:
    from spu import libspu, psi

    request = read_request()
    description = libspu.link.Desc()
    description.recv_timeout_ms = 300_000
    for number, address in enumerate(ADDRESSES):
        description.add_party(f"party{number}", address)
    link = libspu.link.create_brpc(description, rank)
    output = Path(f"shared{rank}.csv").resolve()
    settings = psi.PsiExecuteConfig(
        protocol_conf=psi.PsiProtocolConfig(psi.PsiProtocol.PROTOCOL_RR22, receiver_rank=0),
        input_params=psi.InputParams(path=request.parties[rank][0], selected_keys=[ID], keys_unique=True),
        output_params=psi.OutputParams(path=str(output), disable_alignment=True),
    )
    answer = Answer(version("spu"))
    for _ in range(request.repeats):
        link.barrier()
        before = loopback_bytes()
        timed(answer.fits, psi.psi_execute, settings, link)
        answer.sent = loopback_bytes() - before
    link.stop_link()
    if rank == 0:
        answer.scores = [line.strip('"') for line in output.read_text().splitlines()[1:]]
        write(answer, ANSWER)


if __name__ == "__main__":
    run_parties(party)
