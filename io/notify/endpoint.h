// Where messages go: a URL in its parts, and how far to trust whoever answers there.
#pragma once

#include "common/status.h"
#include "io/system/path.h"

// Set the first three, and then parse it.
typedef struct {
    const char *url;
    const char *ca_file; // Certificates to trust. Default: the system's.
    bool insecure;       // Do not verify TLS.

    bool has_tls;
    char user[512], password[2048]; // With their %XX decoded.
    char host[256], path[KG_PATH_SIZE];
    int port;
    char address[272]; // HOST:PORT, as in a URL.
} kg_endpoint;

// `scheme` is the plain one, to which TLS adds an s. A refusal does not quote the URL.
kg_status kg_endpoint_parse(kg_endpoint *endpoint, const char *scheme, int plain_port, int tls_port,
                            const kg_logger *log);
// That its file of certificates can be read.
kg_status kg_endpoint_check(const kg_endpoint *endpoint, const kg_logger *log);
