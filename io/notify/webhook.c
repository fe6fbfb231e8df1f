// The request is our own, because FFmpeg's HTTP hides the status, which says whether to try again,
// and follows a redirection with the body and the token.
#include "io/notify/webhook.h"

#include "io/system/network.h"
#include "io/write/upload.h"

#include <libavutil/base64.h>
#include <libavutil/bprint.h>
#include <stdio.h>

static void add_authorization(AVBPrint *request, const kg_webhook *self) {
    const kg_endpoint *to = self->endpoint;
    char login[sizeof to->user + sizeof to->password], coded[AV_BASE64_SIZE(sizeof login)];
    int size = snprintf(login, sizeof login, "%s:%s", to->user, to->password);
    if (kg_is_set(self->token))
        av_bprintf(request, "Authorization: Bearer %s\r\n", self->token);
    else if (size > 1)
        av_bprintf(request, "Authorization: Basic %s\r\n",
                   av_base64_encode(coded, sizeof coded, (const uint8_t *)login, size));
}

// In one piece, since a small server may read only once.
static int write_request(AVIOContext *connection, const kg_webhook *self, const char *body) {
    const kg_endpoint *to = self->endpoint;
    bool is_usual_port = to->port == (to->has_tls ? 443 : 80);
    int host_size = (int)(is_usual_port ? (size_t)(strrchr(to->address, ':') - to->address)
                                        : strlen(to->address));
    AVBPrint request;
    av_bprint_init(&request, 0, AV_BPRINT_SIZE_UNLIMITED);
    av_bprintf(&request, "POST %s%s HTTP/1.1\r\nHost: %.*s\r\n", *to->path == '/' ? "" : "/",
               to->path, host_size, to->address);
    add_authorization(&request, self);
    av_bprintf(&request,
               "User-Agent: kinegate\r\nConnection: close\r\nContent-Type: application/json\r\n"
               "Content-Length: %zu\r\n\r\n%s",
               strlen(body), body);
    bool is_whole = av_bprint_is_complete(&request);
    if (is_whole)
        avio_write(connection, (const uint8_t *)request.str, (int)request.len);
    av_bprint_finalize(&request, NULL);
    return is_whole ? connection->error : AVERROR(ENOMEM);
}

// The answer's status, or an error.
static int post(const kg_webhook *self, const char *body, kg_watchdog *watchdog) {
    const kg_endpoint *to = self->endpoint;
    AVFormatContext *opener = avformat_alloc_context();
    if (!opener)
        return AVERROR(ENOMEM);
    opener->interrupt_callback = kg_watchdog_callback(watchdog);
    char address[sizeof "tcp://" + sizeof to->address];
    snprintf(address, sizeof address, "%s://%s", to->has_tls ? "tls" : "tcp", to->address);
    kg_network network = {to->ca_file, .insecure = to->insecure};
    AVDictionary *options = NULL;
    AVIOContext *connection = NULL;
    kg_av_begin();
    int result = (opener->url = av_strdup(address))
                     ? kg_network_guard(&network, opener, address, &options)
                     : AVERROR(ENOMEM);
    if (result >= 0)
        result = opener->io_open(opener, &connection, address, KG_BOTH_WAYS, &options);
    if (result >= 0)
        result = write_request(connection, self, body);
    if (result >= 0)
        result = kg_http_read_status(connection);
    avio_closep(&connection);
    av_dict_free(&options);
    avformat_free_context(opener);
    return result;
}

kg_delivery kg_webhook_send(void *webhook, const kg_message *message, kg_attempt *attempt) {
    int status = post(webhook, message->body, &attempt->watchdog);
    if (status > 0)
        snprintf(attempt->reason, sizeof attempt->reason, "HTTP status %d", status);
    else
        av_strlcpy(attempt->reason, status ? kg_av_reason(kg_av_cause(status)) : "no answer",
                   sizeof attempt->reason);
    // These speak of the message. Any other, even 404, may pass when the server is mended.
    bool is_rejected = status == 400 || status == 413 || status == 415 || status == 422;
    return status / 100 == 2 ? KG_DELIVERED : is_rejected ? KG_REJECTED : KG_UNDELIVERED;
}
