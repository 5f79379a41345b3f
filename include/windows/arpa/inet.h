/* <arpa/inet.h> for Windows. */
#include <ndverbs/sockets.h>
