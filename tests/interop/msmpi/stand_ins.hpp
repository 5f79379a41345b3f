// What MS-MPI needs from Windows and Wine does not have. None of it is on the data path.
#pragma once

#include <string>

#include "os/platform.hpp"

namespace ndverbs::msmpi {

// Sets the variables that mpiexec would. Call it before msmpi.dll is loaded.
void join_job(int rank, int ranks);

// Answers MS-MPI's remote calls to its process manager, through memory that the ranks share.
void stand_in_for_process_manager(HMODULE msmpi);

// Shows MS-MPI a Winsock catalog whose one entry is this ND provider.
void stand_in_for_catalog(HMODULE msmpi, const std::wstring& provider_path);

// Without these callbacks MS-MPI never registers a program's buffer, and so never reads from one.
void stand_in_for_memory_callbacks(HMODULE msmpi);

}  // namespace ndverbs::msmpi
