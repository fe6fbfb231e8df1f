#include "io/notify/endpoint.h"

#include "io/system/network.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void decode(char *text, size_t size, const char *coded, const char *end) {
    for (; coded < end && size > 1; size--) {
        bool is_escape =
            end - coded > 2 && *coded == '%' && av_isxdigit(coded[1]) && av_isxdigit(coded[2]);
        *text++ = is_escape ? (char)strtol((char[]){coded[1], coded[2], 0}, NULL, 16) : *coded;
        coded += is_escape ? 3 : 1;
    }
    *text = '\0';
}

static bool has_space(const char *text) {
    while ((unsigned char)*text > ' ')
        text++;
    return *text;
}

kg_status kg_endpoint_parse(kg_endpoint *self, const char *scheme, int plain_port, int tls_port,
                            const kg_logger *log) {
    char given[16], secure[16], login[sizeof self->password];
    av_url_split(given, sizeof given, login, sizeof login, self->host, sizeof self->host,
                 &self->port, self->path, sizeof self->path, self->url);
    snprintf(secure, sizeof secure, "%ss", scheme);
    self->has_tls = !av_strcasecmp(given, secure);
    bool is_known = (self->has_tls || !av_strcasecmp(given, scheme)) &&
                    av_strstart(self->url + strlen(given), "://", NULL);
    if (is_known && kg_url_has_unescaped_password(self->url))
        return kg_fail(log, KG_INVALID, "%s", kg_av_reason(KG_ERROR_PASSWORD));
    if (!is_known || !*self->host || has_space(self->host) || has_space(self->path) ||
        self->port == 0 || self->port > UINT16_MAX)
        return kg_fail(log, KG_INVALID,
                       "expected a URL with no spaces, as %s://[USER:PASSWORD@]HOST[:PORT][/PATH], "
                       "or %s:// for TLS",
                       scheme, secure);
    const char *colon = login + strcspn(login, ":");
    decode(self->user, sizeof self->user, login, colon);
    decode(self->password, sizeof self->password, colon + (*colon == ':'), strchr(colon, '\0'));
    self->path[strcspn(self->path, "#")] = '\0';
    if (self->port < 0)
        self->port = self->has_tls ? tls_port : plain_port;
    snprintf(self->address, sizeof self->address, strchr(self->host, ':') ? "[%s]:%d" : "%s:%d",
             self->host, self->port);
    return KG_OK;
}

kg_status kg_endpoint_check(const kg_endpoint *self, const kg_logger *log) {
    return kg_is_set(self->ca_file) && access(self->ca_file, R_OK) != 0
               ? kg_fail(log, KG_INVALID, "cannot read %s: %s", self->ca_file, strerror(errno))
               : KG_OK;
}
