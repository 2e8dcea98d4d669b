#!/usr/bin/env bash
# on_ranks.sh COUNT PROGRAM [ARG...] runs an MPI program on this machine alone, however few cores it has.
# Open MPI reads these settings, and other libraries ignore them. The ranks talk through shared memory and the loopback.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
export OMPI_MCA_hwloc_base_binding_policy=none OMPI_MCA_plm=isolated OMPI_MCA_oob_tcp_if_include=lo
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_btl_vader_single_copy_mechanism=none
export OMP_NUM_THREADS=${OMP_NUM_THREADS:-1}
exec "${MPIEXEC:-mpiexec}" -n "$@"
