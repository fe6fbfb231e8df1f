// Each connection has a thread, so a browser that is slow holds up only itself.
#include "pipeline/page/server.h"

#include "common/clock.h"
#include "pipeline/draw/views.h"
#include "pipeline/page/drawing.h"
#include "pipeline/page/reply.h"
#include "pipeline/run/site.h"

#include <inttypes.h>
#include <libavutil/avstring.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_CONNECTIONS = 128, IDLE_SECONDS = 30, MOST_BODY_BYTES = 256 << 10 };

extern const unsigned char kg_page_index_html[], kg_page_style_css[], kg_page_icon_svg[],
    kg_page_main_js[], kg_page_editor_js[], kg_page_shapes_js[], kg_page_status_js[],
    kg_page_dom_js[];

static const char SCRIPT[] = "text/javascript; charset=utf-8";
static const struct {
    const char *url, *type;
    const unsigned char *text;
} FILES[] = {{"/", "text/html; charset=utf-8", kg_page_index_html},
             {"/style.css", "text/css; charset=utf-8", kg_page_style_css},
             {"/icon.svg", "image/svg+xml", kg_page_icon_svg},
             {"/main.js", SCRIPT, kg_page_main_js},
             {"/editor.js", SCRIPT, kg_page_editor_js},
             {"/shapes.js", SCRIPT, kg_page_shapes_js},
             {"/status.js", SCRIPT, kg_page_status_js},
             {"/dom.js", SCRIPT, kg_page_dom_js}};

typedef struct {
    kg_arena arena;
    kg_access access;
    kg_site *site;
    kg_board **boards; // One for each of its inputs.
    struct MHD_Daemon *daemon;
} server;

typedef struct {
    char *bytes;
    size_t size;
} body;

static const char *header_of(kg_connection *connection, const char *name) {
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

static const char *query_of(kg_connection *connection, const char *name) {
    const char *value = MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, name);
    return value ? value : "";
}

static kg_replied reply_not_found(kg_connection *connection) {
    return kg_reply_text(connection, MHD_HTTP_NOT_FOUND, "There is nothing here.\n");
}

// ---- What can be had ----

static json_t *summarise_input(const server *self, int index) {
    static const char *const STATES[] = {[KG_CAMERA_STARTING] = "starting",
                                         [KG_CAMERA_UP] = "up",
                                         [KG_CAMERA_DOWN] = "down",
                                         [KG_CAMERA_FAILED] = "failed",
                                         [KG_CAMERA_ENDED] = "ended"};
    kg_health health = kg_site_health(self->site, index);
    // The error is left out, since it may quote a URL, and a path of one can be a secret.
    json_t *summary = json_pack(
        "{ss ss sb sI sI so?}", "name", health.name, "state", STATES[health.state], "live",
        health.is_live, "frames", (json_int_t)health.frames, "dropped", (json_int_t)health.dropped,
        "silence", health.last_frame > 0 ? json_real(kg_seconds() - health.last_frame) : NULL);
    kg_board_summarise(self->boards[index], summary);
    return summary;
}

static json_t *list_inputs(const server *self) {
    json_t *inputs = json_array();
    for (int i = 0; i < kg_site_count(self->site); i++)
        json_array_append_new(inputs, summarise_input(self, i));
    return inputs;
}

// Lets go of the picture.
static kg_replied reply_jpeg(kg_connection *connection, kg_lazy_jpeg *picture,
                             const char *const header[2]) {
    kg_replied result =
        kg_lazy_jpeg_encode(picture)
            ? kg_reply_bytes(connection, "image/jpeg", picture->bytes, picture->size, header)
            : kg_reply_json(connection, NULL);
    kg_lazy_jpeg_hold(&picture, NULL);
    return result;
}

static kg_replied reply_picture(kg_connection *connection, kg_board *board) {
    const kg_option row = {"view", KG_CHOICES, .choices = kg_view_names};
    kg_arena arena = {0};
    unsigned views = 0;
    kg_status status = kg_option_parse(&row, &views, query_of(connection, "view"), &arena, NULL);
    kg_arena_free(&arena);
    if (status)
        return kg_reply_text(connection, MHD_HTTP_BAD_REQUEST, "There is no such view.\n");
    int64_t serial = strtoll(query_of(connection, "after"), NULL, 10);
    kg_lazy_jpeg *picture = kg_board_order(board, views, &serial);
    if (!picture)
        return kg_reply_text(connection, MHD_HTTP_NO_CONTENT, "");
    char text[sizeof "-9223372036854775808"];
    snprintf(text, sizeof text, "%" PRId64, serial);
    return reply_jpeg(connection, picture, (const char *const[]){"Picture-Serial", text});
}

// Takes `prefix` and a number off the front of `*url`.
static bool take_number(const char **url, const char *prefix, int64_t *number) {
    const char *digits;
    if (!av_strstart(*url, prefix, &digits) || !av_isdigit(*digits))
        return false;
    *number = strtoll(digits, (char **)url, 10);
    return true;
}

static kg_replied reply_of_event(kg_connection *connection, kg_board *board, int64_t event,
                                 const char *url) {
    bool is_clip = !strcmp(url, "/clip"), is_snapshot = !strcmp(url, "/snapshot");
    const char *type;
    int file =
        is_clip || is_snapshot
            ? kg_board_open_file(board, event, is_clip ? KG_CLIP_FILE : KG_SNAPSHOT_FILE, &type)
            : -1;
    if (file >= 0)
        return kg_reply_file(connection, type, file);
    kg_lazy_jpeg *thumbnail =
        is_snapshot || !strcmp(url, "/thumbnail") ? kg_board_thumbnail(board, event) : NULL;
    return thumbnail ? reply_jpeg(connection, thumbnail, NULL) : reply_not_found(connection);
}

// Takes /inputs/N off the front of `*url`. -1 if there is no such input.
static int take_input(const server *self, const char **url) {
    int64_t index;
    return take_number(url, "/inputs/", &index) && index < kg_site_count(self->site) ? (int)index
                                                                                     : -1;
}

static kg_replied answer_get(const server *self, kg_connection *connection, const char *url) {
    for (int i = 0; i < KG_COUNT(FILES); i++)
        if (!strcmp(url, FILES[i].url))
            return kg_reply_bytes(connection, FILES[i].type, FILES[i].text,
                                  strlen((const char *)FILES[i].text), NULL);
    if (!strcmp(url, "/inputs"))
        return kg_reply_json(connection, list_inputs(self));
    int input = take_input(self, &url);
    kg_board *board = input < 0 ? NULL : self->boards[input];
    int64_t event;
    if (board && !*url)
        return kg_reply_json(connection, kg_board_details(board));
    if (board && !strcmp(url, "/picture"))
        return reply_picture(connection, board);
    if (board && take_number(&url, "/events/", &event))
        return reply_of_event(connection, board, event, url);
    return reply_not_found(connection);
}

static kg_replied reply_texts(const server *self, kg_connection *connection, int input,
                              const body *sent) {
    json_t *shapes = json_loadb(sent->bytes, sent->size, 0, NULL);
    json_t *details = kg_board_details(self->boards[input]);
    const json_t *stages = json_object_get(json_object_get(details, "setup"), "stages");
    kg_health health = kg_site_health(self->site, input);
    json_t *texts = kg_drawing_texts(shapes, json_string_value(stages),
                                     kg_site_count(self->site) > 1 ? health.name : NULL);
    json_decref(details);
    json_decref(shapes);
    return texts ? kg_reply_json(connection, texts)
                 : kg_reply_text(connection, MHD_HTTP_BAD_REQUEST, "That is no drawing.\n");
}

static kg_replied answer_post(const server *self, kg_connection *connection, const char *url,
                              const body *sent) {
    int input = take_input(self, &url);
    if (input < 0 || *url != '/')
        return reply_not_found(connection);
    if (!strcmp(url, "/drawing"))
        return reply_texts(self, connection, input, sent);
    return kg_board_command(self->boards[input], url + 1)
               ? kg_reply_text(connection, MHD_HTTP_NO_CONTENT, "")
               : kg_reply_text(connection, MHD_HTTP_CONFLICT, "That cannot be done now.\n");
}

// ---- Who may have it ----

static kg_admission check_password(server *self, kg_connection *connection) {
    char *password = NULL, *user = MHD_basic_auth_get_username_password(connection, &password);
    const struct sockaddr *client =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;
    kg_admission admission = kg_access_admit(&self->access, client, password, kg_seconds());
    MHD_free(user);
    MHD_free(password);
    return admission;
}

// Another site can make a browser send a form here, but never JSON.
static bool is_json(kg_connection *connection) {
    const char *type = header_of(connection, MHD_HTTP_HEADER_CONTENT_TYPE);
    return type && av_stristart(type, "application/json", NULL);
}

// Nor may it keep the encoder busy, though the browser would not let it see the pictures.
static bool is_from_other_site(kg_connection *connection, const char *url) {
    const char *site = header_of(connection, "Sec-Fetch-Site");
    return site && av_strstart(site, "cross-site", NULL) && strcmp(url, "/") != 0;
}

// Refuses the request, or makes room for its body.
static kg_replied admit(server *self, kg_connection *connection, const char *url,
                        const char *method, void **state) {
    if (!kg_access_allows_host(&self->access, header_of(connection, MHD_HTTP_HEADER_HOST)))
        return kg_reply_text(connection, MHD_HTTP_FORBIDDEN,
                             "This page does not go by that name. Use its address, or list the "
                             "name in the option page.hosts.\n");
    kg_admission admission = check_password(self, connection);
    if (admission == KG_TOO_MANY_GUESSES)
        return kg_reply_text(connection, MHD_HTTP_TOO_MANY_REQUESTS,
                             "Too many wrong passwords. Try again in a few seconds.\n");
    if (admission != KG_ADMITTED)
        return kg_reply_ask_password(connection);
    bool is_post = !strcmp(method, MHD_HTTP_METHOD_POST);
    if (is_from_other_site(connection, url) || (is_post && !is_json(connection)))
        return kg_reply_text(connection, MHD_HTTP_FORBIDDEN, "Only the page may ask that.\n");
    if (!is_post && strcmp(method, MHD_HTTP_METHOD_GET) != 0 &&
        strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
        return kg_reply_text(connection, MHD_HTTP_NOT_IMPLEMENTED,
                             "Only GET and POST are known.\n");
    *state = calloc(1, sizeof(body));
    return *state ? MHD_YES : MHD_NO;
}

static bool extend(body *sent, const char *bytes, size_t size) {
    char *longer =
        size <= MOST_BODY_BYTES - sent->size ? realloc(sent->bytes, sent->size + size) : NULL;
    if (!longer)
        return false;
    memcpy(longer + sent->size, bytes, size);
    *sent = (body){longer, sent->size + size};
    return true;
}

// Called once for the headers, once for each piece of the body, and once more at the end.
static kg_replied answer(void *user, kg_connection *connection, const char *url, const char *method,
                         const char *version, const char *piece, size_t *piece_size, void **state) {
    (void)version;
    if (!*state)
        return admit(user, connection, url, method, state);
    size_t size = *piece_size;
    *piece_size = 0;
    if (size)
        return extend(*state, piece, size) ? MHD_YES : MHD_NO;
    return strcmp(method, MHD_HTTP_METHOD_POST) ? answer_get(user, connection, url)
                                                : answer_post(user, connection, url, *state);
}

static void end_request(void *user, kg_connection *connection, void **state,
                        enum MHD_RequestTerminationCode why) {
    (void)user, (void)connection, (void)why;
    if (*state)
        free(((body *)*state)->bytes);
    free(*state);
    *state = NULL;
}

// ---- Its life ----

typedef struct {
    kg_site *site;
    const kg_access_settings *settings;
} opening;

static kg_status open_server(void *shared, const void *argument, const kg_logger *log) {
    server *self = shared;
    const opening *given = argument;
    int count = kg_site_count(self->site = given->site), listener;
    if (!(self->boards = kg_arena_alloc(&self->arena, count, sizeof(kg_board *))))
        return kg_out_of_memory(log);
    for (int i = 0; i < count; i++)
        if (!(self->boards[i] = kg_board_open()))
            return kg_out_of_memory(log);
    kg_status status = kg_access_read(&self->access, given->settings, &self->arena, log);
    if (!status)
        status = kg_access_listen(&self->access, &listener, log);
    if (status)
        return status;
    self->daemon = MHD_start_daemon(
        MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC, 0, NULL, NULL,
        answer, self, MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_CONNECTION_LIMIT,
        (unsigned)MOST_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,
        MHD_OPTION_NOTIFY_COMPLETED, end_request, NULL, MHD_OPTION_END);
    return self->daemon ? KG_OK : kg_fail(log, KG_FAILED, "cannot start the page's server");
}

static void close_server(void *shared) {
    server *self = shared;
    if (self->daemon)
        MHD_stop_daemon(self->daemon);
    for (int i = 0; self->boards && i < kg_site_count(self->site); i++)
        kg_board_close(&self->boards[i]);
    kg_arena_free(&self->arena);
}

kg_status kg_page_join(kg_board **board, const kg_stage *stage,
                       const kg_access_settings *settings) {
    static const kg_shared_type TYPE = {sizeof(server), open_server, close_server};
    void *shared;
    kg_status status = kg_site_share(stage->site, &TYPE, settings->address,
                                     &(opening){stage->site, settings}, &shared);
    if (!status)
        *board = ((server *)shared)->boards[stage->camera];
    return status;
}
