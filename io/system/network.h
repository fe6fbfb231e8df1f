// The rules for opening a URL, for reading and writing alike.
#pragma once

#include "io/system/libav.h"

// It must outlive the context that it guards.
typedef struct {
    const char *ca_file;
    bool insecure; // Do not verify TLS.
    int (*open_nested)(AVFormatContext *, AVIOContext **, const char *, int, AVDictionary **);
} kg_network;

// Adds to `options`, and hooks `format`, so that TLS is verified, also for whatever the URL leads
// to, and so that nothing remote can lead to a local file.
int kg_network_guard(kg_network *network, AVFormatContext *format, const char *url,
                     AVDictionary **options);
// Whether the demuxer's own connections, which kg_network_guard cannot reach, are safe to use.
bool kg_network_trusts(const kg_network *network, const AVInputFormat *demuxer, const char *url);

// Whether an FFmpeg with this avformat_configuration and major version checks that a certificate is
// for the URL's host.
bool kg_tls_checks_host(const char *configuration, unsigned version, const char *url);

// `schemes` is a list with commas.
bool kg_url_has_scheme(const char *url, const char *schemes);
// Whether a / ? or # in the password would be taken for the end of the host.
bool kg_url_has_unescaped_password(const char *url);
