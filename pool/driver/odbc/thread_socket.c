#include "pool/driver/odbc/thread_socket.h"

#include <fcntl.h>
#include <glib.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The call may have returned since, so its argument is not followed as a pointer. */
static int first_polled(uint64_t address)
{
    struct pollfd first;
    int memory = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);

    if (memory < 0)
        return -1;
    ssize_t size = pread(memory, &first, sizeof first, (off_t)address);
    close(memory);
    return size == sizeof first ? first.fd : -1;
}

/* The file has "running", or the number of a system call and then its arguments. */
static int awaited_descriptor(pid_t thread)
{
    g_autofree char *path = g_strdup_printf("/proc/self/task/%d/syscall", thread);
    g_autofree char *text = NULL;
    char *arguments;

    if (!g_file_get_contents(path, &text, NULL, NULL) || !g_ascii_isdigit(*text))
        return -1;

    int64_t call = g_ascii_strtoll(text, &arguments, 10);
    uint64_t first = g_ascii_strtoull(arguments, NULL, 16);
    switch (call) {
#ifdef SYS_poll
    case SYS_poll:
#endif
    case SYS_ppoll:
        return first_polled(first);
    case SYS_connect:
    case SYS_read:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_write:
    case SYS_sendto:
    case SYS_sendmsg:
        return (int)first;
    default:
        return -1;
    }
}

int thread_blocking_socket(pid_t thread)
{
    int awaited = awaited_descriptor(thread);
    int copy = awaited < 0 ? -1 : fcntl(awaited, F_DUPFD_CLOEXEC, 0);
    struct stat status;

    if (copy < 0)
        return -1;
    /* Had the driver closed it meanwhile, the number might be another connection's. */
    if (fstat(copy, &status) == 0 && S_ISSOCK(status.st_mode) &&
        awaited_descriptor(thread) == awaited)
        return copy;
    close(copy);
    return -1;
}

uint64_t socket_traffic(int socket)
{
    struct tcp_info info = { 0 };

    getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){ sizeof info });
    return info.tcpi_bytes_received + info.tcpi_bytes_acked;
}
