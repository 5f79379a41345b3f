// On Windows a listener keeps at most 200 callers waiting, unless SOMAXCONN_HINT asks for more.
// Under Wine it keeps as many as Linux allows.
#include "../rules.hpp"

namespace ndverbs::windows_rules::backlog {
namespace {

decltype(&listen) next_listen = nullptr;

int WSAAPI listen_as_windows(SOCKET socket, int wanted) {
  constexpr int kUsual = 200;
  return next_listen(socket,
                     wanted < 0 ? std::clamp(-wanted, kUsual, 65535) : std::min(wanted, kUsual));
}

const Rule rule([](HMODULE module) {
  return os::redirect_import(module, "listen", listen_as_windows, next_listen);
});

}  // namespace
}  // namespace ndverbs::windows_rules::backlog
