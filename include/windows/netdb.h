/* <netdb.h> for Windows. */
#include <ndverbs/sockets.h>
