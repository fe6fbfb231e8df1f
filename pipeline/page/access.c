#include "pipeline/page/access.h"

#include "common/fnv.h"
#include "config/text.h"

#include <arpa/inet.h>
#include <errno.h>
#include <libavutil/avstring.h>
#include <math.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum { HOST_SIZE = 256, LAST_PORT = 65535 };

const kg_option kg_access_options[] = {
    {KG_OPTION(kg_access_settings, address, KG_TEXT), .required = true,
     .help = "Serve a page with the picture, the counts and the events, for drawing zones on"},
    {KG_OPTION(kg_access_settings, password_file, KG_TEXT),
     .help = "A file whose first line is the page's password; needed beyond this machine"},
    {KG_OPTION(kg_access_settings, hosts, KG_TEXTS),
     .help = "Further names that the page is reached by, as through a proxy"},
    {0}};

static bool is_port(const char *text) {
    size_t digits = strspn(text, "0123456789");
    return digits && !text[digits] && strtol(text, NULL, 10) <= LAST_PORT;
}

// Splits HOST, HOST:PORT or [HOST]:PORT. Gives the port, "" if there is none, or null if the text
// has another form.
static const char *split_host(char host[HOST_SIZE], const char *text) {
    bool is_bracketed = *text == '[';
    size_t size = strcspn(text += is_bracketed, is_bracketed ? "]" : ":");
    if (size >= HOST_SIZE || (is_bracketed && !text[size]))
        return NULL;
    memcpy(host, text, size);
    host[size] = '\0';
    const char *rest = text + size + is_bracketed;
    return !*rest ? rest : *rest == ':' && is_port(rest + 1) ? rest + 1 : NULL;
}

// False unless `host` is localhost or a numeric address.
static bool read_host(kg_access *access, const char *host, uint16_t port) {
    struct in_addr v4;
    struct in6_addr v6;
    if (inet_pton(AF_INET, strcasecmp(host, "localhost") ? host : "127.0.0.1", &v4) == 1) {
        access->address.v4 =
            (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = v4};
        access->is_loopback = ntohl(v4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
        return true;
    }
    if (inet_pton(AF_INET6, host, &v6) != 1)
        return false;
    access->address.v6 =
        (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = htons(port), .sin6_addr = v6};
    access->is_loopback = IN6_IS_ADDR_LOOPBACK(&v6);
    return true;
}

static kg_status read_address(kg_access *access, const kg_access_settings *settings,
                              const kg_logger *log) {
    char host[HOST_SIZE] = "localhost";
    const char *text = settings->address, *port = is_port(text) ? text : split_host(host, text);
    // The text is not repeated, since someone may have tried to put a password in it.
    if (!port || !*port || !read_host(access, host, (uint16_t)strtol(port, NULL, 10)))
        return kg_fail(log, KG_INVALID,
                       "--serve takes a port up to %d, or a numeric address and a port, such as "
                       "8080, 0.0.0.0:8080 or [::1]:8080",
                       LAST_PORT);
    if (!access->is_loopback && !settings->password_file)
        return kg_fail(log, KG_INVALID,
                       "at %s other machines could watch, so the page needs a password: put one "
                       "in a file, and give --password-file FILE",
                       text);
    return KG_OK;
}

kg_status kg_access_check(const kg_access_settings *settings, const kg_logger *log) {
    return read_address(&(kg_access){0}, settings, log);
}

static kg_status read_password(kg_access *access, const char *path, const kg_logger *log) {
    static const char BYTE_ORDER_MARK[] = "\xef\xbb\xbf";
    // Nor is the path repeated: it may be the password itself.
    FILE *file = fopen(path, "re");
    if (!file)
        return kg_fail(log, KG_INVALID, "cannot read the password file: %s", strerror(errno));
    char line[2 * KG_PASSWORD_SIZE];
    const char *password = fgets(line, sizeof line, file) ? line : "";
    fclose(file);
    av_strstart(password, BYTE_ORDER_MARK, &password);
    size_t size = strcspn(password, "\r\n");
    if (!size || size >= KG_PASSWORD_SIZE)
        return kg_fail(log, KG_INVALID,
                       "the first line of the password file must be a password of 1 to %d bytes",
                       KG_PASSWORD_SIZE - 1);
    memcpy(access->password, password, size);
    return KG_OK;
}

kg_status kg_access_read(kg_access *access, const kg_access_settings *settings, kg_arena *arena,
                         const kg_logger *log) {
    *access = (kg_access){.hosts = "", .lock = PTHREAD_MUTEX_INITIALIZER};
    kg_status status = read_address(access, settings, log);
    if (!status && settings->password_file)
        status = read_password(access, settings->password_file, log);
    char own[HOST_SIZE] = "";
    if (!access->is_loopback && !gethostname(own, sizeof own - 1))
        access->hosts = kg_text_format(arena, "%s,%s.local,", own, own);
    for (int i = 0; i < settings->hosts.count; i++)
        access->hosts = kg_text_format(arena, "%s%s,", access->hosts, settings->hosts.values[i]);
    return !status && arena->failed ? kg_out_of_memory(log) : status;
}

static const char *address_text(char text[HOST_SIZE], const kg_access *access) {
    char host[INET6_ADDRSTRLEN] = "", port[sizeof "65535"] = "";
    getnameinfo(&access->address.any, sizeof access->address, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    snprintf(text, HOST_SIZE, strchr(host, ':') ? "[%s]:%s" : "%s:%s", host, port);
    return text;
}

kg_status kg_access_listen(const kg_access *access, int *listener, const kg_logger *log) {
    kg_access bound = {.address = access->address};
    struct sockaddr *address = &bound.address.any;
    socklen_t size = sizeof bound.address;
    char text[HOST_SIZE];
    *listener = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (*listener >= 0 &&
        !setsockopt(*listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) &&
        !bind(*listener, address, size) && !listen(*listener, SOMAXCONN) &&
        !getsockname(*listener, address, &size)) {
        kg_log(log, KG_LOG_INFO, "The page is at http://%s/", address_text(text, &bound));
        return KG_OK;
    }
    int error = errno;
    if (*listener >= 0)
        close(*listener);
    return kg_fail(log, KG_FAILED, "cannot serve the page at %s: %s", address_text(text, access),
                   strerror(error));
}

static bool is_listed(const char *names, const char *host) {
    for (size_t size; *names; names += size + 1) {
        size = strcspn(names += strspn(names, " "), ",");
        if (size && size == strlen(host) && !strncasecmp(names, host, size))
            return true;
    }
    return false;
}

// The port is not compared, since a tunnel may have changed it.
bool kg_access_allows_host(const kg_access *access, const char *header) {
    char host[HOST_SIZE];
    kg_access named;
    if (!header || !split_host(host, header))
        return false;
    return is_listed(access->hosts, host) ||
           (read_host(&named, host, 0) && (named.is_loopback || !access->is_loopback));
}

// Every byte is compared, so the time taken does not tell how many were right.
static bool is_password(const kg_access *access, const char *given) {
    char padded[KG_PASSWORD_SIZE] = "";
    if (av_strlcpy(padded, given, sizeof padded) >= sizeof padded)
        return false;
    volatile int differences = 0;
    for (size_t i = 0; i < sizeof padded; i++)
        differences |= padded[i] ^ access->password[i];
    return !differences;
}

// One machine may have every IPv6 address of a network, which is the first half.
static int guesser_of(const struct sockaddr *client) {
    const struct in6_addr *v6 = &((const struct sockaddr_in6 *)client)->sin6_addr;
    uint64_t hash =
        client->sa_family == AF_INET6
            ? kg_fnv_bytes(KG_FNV_EMPTY, v6, sizeof *v6 / (IN6_IS_ADDR_V4MAPPED(v6) ? 1 : 2))
            : kg_fnv_bytes(KG_FNV_EMPTY, &((const struct sockaddr_in *)client)->sin_addr,
                           sizeof(struct in_addr));
    return (int)(hash % KG_GUESSERS);
}

kg_admission kg_access_admit(kg_access *access, const struct sockaddr *client, const char *given,
                             double now) {
    const double guesses_at_once = 10, seconds_a_guess = 6;
    if (!*access->password || !given)
        return *access->password ? KG_NOT_ADMITTED : KG_ADMITTED;
    uint64_t guess = kg_fnv_text(KG_FNV_EMPTY, given);
    int from = guesser_of(client);
    pthread_mutex_lock(&access->lock);
    double owed = fmax(access->guessers[from].forgiven - now, 0);
    kg_admission admission = owed > (guesses_at_once - 1) * seconds_a_guess ? KG_TOO_MANY_GUESSES
                             : is_password(access, given)                   ? KG_ADMITTED
                                                                            : KG_NOT_ADMITTED;
    if (admission == KG_NOT_ADMITTED && guess != access->guessers[from].latest) {
        access->guessers[from].forgiven = now + owed + seconds_a_guess;
        access->guessers[from].latest = guess;
    }
    pthread_mutex_unlock(&access->lock);
    return admission;
}
