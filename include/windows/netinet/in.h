/* <netinet/in.h> for Windows. */
#include <ndverbs/sockets.h>
