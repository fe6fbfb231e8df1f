#include "io/notify/mqtt.h"

#include "common/clock.h"
#include "common/memory.h"

#include <errno.h>
#include <mosquitto.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

enum { AT_LEAST_ONCE = 1, KEEP_ALIVE_SECONDS = 15, POLL_MILLISECONDS = 50, NO_ANSWER = -1 };
enum { LONGEST_STATE = 8 };
static const double PARTING_SECONDS = 1;

typedef struct retained {
    const char *topic;
    const char *_Atomic latest;
    const char *told;          // What the delivered messages have brought it to.
    char state[LONGEST_STATE]; // Holds that, once a message has.
    bool is_published;         // On this connection.
    struct retained *_Atomic next;
} retained;

struct kg_mqtt {
    kg_mqtt_settings settings;
    struct mosquitto *client;
    bool is_connected;
    int answer;       // To the request to connect.
    int acknowledged; // The id of the latest message that the broker has taken.
    bool has_bad_certificate;
    kg_arena arena;
    retained *_Atomic topics; // It is only ever added to.
};

// ---- The library's calls ----

static void note_answer(struct mosquitto *client, void *user, int answer) {
    (void)client;
    ((kg_mqtt *)user)->answer = answer;
}

static void note_acknowledgement(struct mosquitto *client, void *user, int id) {
    (void)client;
    ((kg_mqtt *)user)->acknowledged = id;
}

static void note_log(struct mosquitto *client, void *user, int level, const char *line) {
    (void)client;
    ((kg_mqtt *)user)->has_bad_certificate |= level == MOSQ_LOG_ERR && strstr(line, "verif");
}

static bool fail(kg_mqtt *self, kg_attempt *attempt, int error) {
    const char *reason = self->has_bad_certificate   ? kg_av_reason(KG_ERROR_CERTIFICATE)
                         : self->answer > 0          ? mosquitto_connack_string(self->answer)
                         : error == MOSQ_ERR_TIMEOUT ? "no answer"
                                                     : mosquitto_strerror(error);
    size_t size = av_strlcpy(attempt->reason, reason, sizeof attempt->reason);
    if (size && size < sizeof attempt->reason && reason[size - 1] == '.')
        attempt->reason[size - 1] = '\0';
    self->is_connected = false;
    return false;
}

// Gives the library's error, if `*value` is not `wanted` in time.
static int await(kg_mqtt *self, const int *value, int wanted, const kg_watchdog *watchdog) {
    int error = 0;
    while (!error && *value != wanted && self->answer <= 0)
        error = kg_is_stopped(watchdog->stop) || kg_seconds() > watchdog->deadline
                    ? MOSQ_ERR_TIMEOUT
                    : mosquitto_loop(self->client, POLL_MILLISECONDS, 1);
    return *value == wanted ? 0 : error ? error : MOSQ_ERR_CONN_REFUSED;
}

static bool publish(kg_mqtt *self, const char *topic, const char *body, bool is_retained,
                    kg_attempt *attempt) {
    int id = 0;
    self->acknowledged = NO_ANSWER;
    int error = mosquitto_publish(self->client, &id, topic, (int)strlen(body), body, AT_LEAST_ONCE,
                                  is_retained);
    if (!error)
        error = await(self, &self->acknowledged, id, &attempt->watchdog);
    return !error || fail(self, attempt, error);
}

static int set_up_tls(struct mosquitto *client, const kg_endpoint *to) {
    int error = kg_is_set(to->ca_file)
                    ? mosquitto_tls_set(client, to->ca_file, NULL, NULL, NULL, NULL)
                    : mosquitto_int_option(client, MOSQ_OPT_TLS_USE_OS_CERTS, 1);
    if (!error)
        error = mosquitto_tls_opts_set(client, !to->insecure, NULL, NULL);
    return error ? error : mosquitto_tls_insecure_set(client, to->insecure);
}

// From scratch, or the library would send again what the outbox sends again too.
static int set_up(kg_mqtt *self) {
    const kg_endpoint *to = self->settings.endpoint;
    struct mosquitto *client = self->client;
    int error = mosquitto_reinitialise(client, self->settings.client, true, self);
    if (error)
        return error;
    mosquitto_connect_callback_set(client, note_answer);
    mosquitto_publish_callback_set(client, note_acknowledgement);
    mosquitto_log_callback_set(client, note_log);
    mosquitto_int_option(client, MOSQ_OPT_TCP_NODELAY, 1);
    if (self->settings.availability)
        error = mosquitto_will_set(client, self->settings.availability, strlen("offline"),
                                   "offline", AT_LEAST_ONCE, true);
    if (!error && *to->user)
        error = mosquitto_username_pw_set(client, to->user, *to->password ? to->password : NULL);
    return error || !to->has_tls ? error : set_up_tls(client, to);
}

// ---- Retained topics ----

static retained *find(const kg_mqtt *self, const char *topic) {
    retained *each = self->topics;
    while (each && strcmp(each->topic, topic) != 0)
        each = each->next;
    return each;
}

bool kg_mqtt_retain(kg_mqtt *self, const char *topic, const char *value) {
    retained *_Atomic *link = &self->topics;
    while (*link && strcmp((*link)->topic, topic) != 0)
        link = &(*link)->next;
    retained *each = *link ? *link : kg_arena_alloc(&self->arena, 1, sizeof *each);
    if (!each)
        return false;
    if (!*link) {
        each->topic = topic;
        each->told = value;
    }
    each->latest = value;
    *link = each;
    return true;
}

static bool publish_retained(kg_mqtt *self, kg_attempt *attempt) {
    for (retained *each = self->topics; each; each = each->next)
        if (!each->is_published &&
            !(each->is_published = publish(self, each->topic, each->told, true, attempt)))
            return false;
    return true;
}

// ---- The connection ----

static bool tell_availability(kg_mqtt *self, const char *state, kg_attempt *attempt) {
    const char *topic = self->settings.availability;
    return !topic || publish(self, topic, state, true, attempt);
}

static bool connect_anew(kg_mqtt *self, kg_attempt *attempt) {
    const kg_endpoint *to = self->settings.endpoint;
    self->answer = NO_ANSWER;
    self->has_bad_certificate = false;
    int error = set_up(self);
    if (!error)
        error = mosquitto_connect_async(self->client, to->host, to->port, KEEP_ALIVE_SECONDS);
    if (!error)
        error = await(self, &self->answer, 0, &attempt->watchdog);
    if (error)
        return fail(self, attempt, error);
    self->is_connected = true;
    for (retained *each = self->topics; each; each = each->next)
        each->is_published = false;
    return publish_retained(self, attempt) && tell_availability(self, "online", attempt);
}

static bool get_ready(kg_mqtt *self, kg_attempt *attempt) {
    return self->is_connected ? publish_retained(self, attempt) : connect_anew(self, attempt);
}

kg_delivery kg_mqtt_send(void *mqtt, const kg_message *message, kg_attempt *attempt) {
    kg_mqtt *self = mqtt;
    retained *kept = find(self, message->topic);
    if (!get_ready(self, attempt) || !publish(self, message->topic, message->body, kept, attempt))
        return KG_UNDELIVERED;
    if (kept) {
        av_strlcpy(kept->state, message->body, sizeof kept->state);
        kept->told = kept->state;
    }
    return KG_DELIVERED;
}

kg_delivery kg_mqtt_tend(void *mqtt, kg_attempt *attempt) {
    kg_mqtt *self = mqtt;
    // Nothing waits, so a topic that is behind has had its change dropped.
    for (retained *each = self->topics; each; each = each->next) {
        const char *latest = each->latest;
        each->is_published &= !strcmp(each->told, latest);
        each->told = latest;
    }
    int error = self->is_connected ? mosquitto_loop(self->client, 0, 1) : 0;
    return (error ? fail(self, attempt, error) : get_ready(self, attempt)) ? KG_DELIVERED
                                                                           : KG_UNDELIVERED;
}

// The library would have the whole process ignore SIGPIPE.
static struct mosquitto *make_client(void) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static bool is_ready;
    pthread_mutex_lock(&lock);
    struct sigaction hosts;
    sigaction(SIGPIPE, NULL, &hosts);
    is_ready = is_ready || mosquitto_lib_init() == MOSQ_ERR_SUCCESS;
    struct mosquitto *client = is_ready ? mosquitto_new(NULL, true, NULL) : NULL;
    sigaction(SIGPIPE, &hosts, NULL);
    pthread_mutex_unlock(&lock);
    return client;
}

kg_status kg_mqtt_open(kg_mqtt **mqtt, const kg_mqtt_settings *settings, const kg_logger *log) {
    kg_mqtt *self = *mqtt = calloc(1, sizeof *self);
    if (!self || !(self->client = make_client())) {
        kg_mqtt_close(mqtt);
        return kg_out_of_memory(log);
    }
    self->settings = *settings;
    int error = set_up(self);
    if (!error)
        return KG_OK;
    kg_mqtt_close(mqtt);
    return kg_fail(log, KG_INVALID, "cannot use the broker at %s: %s", settings->endpoint->address,
                   mosquitto_strerror(error));
}

void kg_mqtt_close(kg_mqtt **mqtt) {
    kg_mqtt *self = *mqtt;
    if (!self)
        return;
    kg_attempt attempt = {.watchdog.deadline = kg_seconds() + PARTING_SECONDS};
    // Failing that, the connection is simply dropped, and the last will says the same.
    if (self->is_connected && tell_availability(self, "offline", &attempt))
        mosquitto_disconnect(self->client);
    mosquitto_destroy(self->client);
    kg_arena_free(&self->arena);
    free(self);
    *mqtt = NULL;
}
