// Warnings that the software adapter is in use. A user whose card has no ND driver gets the
// software adapter, and must not mistake it for the card.
#pragma once

#include "core/device/adapter.hpp"

namespace ndverbs::core {

// Suppresses announce_software's warning, because the program chose a software adapter by name.
void note_software_wanted() noexcept;

// Warns, once in a process, if `address` is on a software adapter that nobody asked for.
void announce_software(const AdapterAddress& address, const Adapter& adapter);

// After a failed connect on a software adapter, logs the protocol that the peer must speak.
void explain_software_failure(const Adapter& adapter, const os::SocketAddress& peer,
                              HRESULT status) noexcept;

}  // namespace ndverbs::core
