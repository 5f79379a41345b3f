// Runs one rank of an MPI program on Microsoft's msmpi.dll, where mpiexec does not work, and then
// prints the counters of the software adapter that MS-MPI opened.
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "patch.hpp"
#include "spi/extensions.hpp"
#include "stand_ins.hpp"

namespace ndverbs::msmpi {
namespace {

using OpenAdapter = HRESULT(spi::IND2Provider*, const GUID&, UINT64, void**);
OpenAdapter* open_adapter = nullptr;
std::vector<spi::Ref<spi::IAdapterDetails>> opened_adapters;

HRESULT open_and_keep_adapter(spi::IND2Provider* provider, const GUID& iid, UINT64 id,
                              void** adapter) {
  const HRESULT status = open_adapter(provider, iid, id, adapter);
  if (status == spi::kSuccess) {
    opened_adapters.push_back(
        spi::query<spi::IAdapterDetails>(*static_cast<spi::IUnknown*>(*adapter)));
  }
  return status;
}

HMODULE load(const wchar_t* path) {
  HMODULE module = LoadLibraryW(path);
  if (module == nullptr) give_up("cannot load a library: error " + std::to_string(GetLastError()));
  return module;
}

template <class Function>
Function* find(HMODULE module, const char* name) {
  return reinterpret_cast<Function*>(reinterpret_cast<void (*)()>(GetProcAddress(module, name)));
}

// Counters belong to one instance of an adapter, so we need the very ones that MS-MPI opens.
void watch_for_adapters(HMODULE softnd) {
  constexpr size_t kOpenAdapterSlot = 5;
  void* provider = nullptr;
  find<spi::GetClassObject>(softnd, "DllGetClassObject")({}, spi::IND2Provider::kIid, &provider);
  if (provider == nullptr) give_up("softnd has no provider");
  void** methods = *static_cast<void***>(provider);
  open_adapter = reinterpret_cast<OpenAdapter*>(
      overwrite(&methods[kOpenAdapterSlot], reinterpret_cast<void*>(open_and_keep_adapter)));
  static_cast<spi::IND2Provider*>(provider)->Release();
}

void print_counters() {
  for (const auto& adapter : opened_adapters) {
    const char* name = nullptr;
    UINT64 value = 0;
    for (ULONG i = 0; adapter->GetCounter(i, &name, &value) == spi::kSuccess; ++i) {
      std::printf("counter %s %llu\n", name, value);
    }
  }
  opened_adapters.clear();
}

int run_rank(int argc, wchar_t** argv) {
  if (argc != 6) give_up("usage: msmpi_rank RANK RANKS MSMPI.DLL SOFTND.DLL PROGRAM.DLL");
  join_job(std::stoi(argv[1]), std::stoi(argv[2]));
  HMODULE msmpi = load(argv[3]);
  stand_in_for_process_manager(msmpi);
  stand_in_for_catalog(msmpi, argv[4]);
  stand_in_for_memory_callbacks(msmpi);
  watch_for_adapters(load(argv[4]));

  // With a name and no arguments, the program runs all its steps.
  std::string name = "all_to_all";
  char* arguments[] = {name.data(), nullptr};
  const int status = find<int(int, char**)>(load(argv[5]), "rank_main")(1, arguments);
  print_counters();
  return status;
}

}  // namespace
}  // namespace ndverbs::msmpi

// NOLINTNEXTLINE(misc-use-internal-linkage): it is the entry point.
int wmain(int argc, wchar_t** argv) { return ndverbs::msmpi::run_rank(argc, argv); }
