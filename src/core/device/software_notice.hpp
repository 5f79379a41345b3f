// A user whose card's driver is missing gets the software adapter, and must not take it for the
// card.
#pragma once

#include "core/device/adapter.hpp"

namespace ndverbs::core {

// The program has named a software adapter, so it knows.
void note_software_wanted() noexcept;

// Warns, once in a process, if `device` is software that nobody asked for.
void announce_software(const AdapterAddress& device, const Adapter& adapter);

// Says which protocol a software adapter spoke in a connect that failed.
void explain_software_failure(const Adapter& adapter, const os::SocketAddress& peer,
                              HRESULT status) noexcept;

}  // namespace ndverbs::core
