"""This process's place in an `mpiexec` job. On its own, a process is rank 0 of 1."""
import os


def _from_mpiexec(name: str, alone: int) -> int:
    return int(os.environ.get("OMPI_COMM_WORLD_" + name, alone))


def rank() -> int:
    return _from_mpiexec("RANK", 0)


def count() -> int:
    return _from_mpiexec("SIZE", 1)


def local_rank() -> int:
    return _from_mpiexec("LOCAL_RANK", 0)


def local_count() -> int:
    return _from_mpiexec("LOCAL_SIZE", 1)


def claim_cores() -> int:
    """Undo mpiexec's default of one core a rank. Returns how many ranks share our cores now."""
    if "OMPI_MCA_orte_bound_at_launch" not in os.environ:
        return local_count()
    if os.environ.get("OMPI_MCA_hwloc_base_binding_policy", "none") != "none":
        return 1  # the user's own --bind-to
    os.sched_setaffinity(0, os.sched_getaffinity(os.getppid()))
    return local_count()


def is_writer() -> bool:
    return rank() == 0


def share(batch_size: int) -> slice:
    """This rank's rows of a global batch."""
    return slice(batch_size * rank() // count(), batch_size * (rank() + 1) // count())
