/* <sys/socket.h> for Windows. */
#include <ndverbs/sockets.h>
