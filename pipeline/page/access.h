// Where the page listens, and whom it answers.
#pragma once

#include "config/option.h"

#include <netinet/in.h>
#include <pthread.h>

enum { KG_PASSWORD_SIZE = 256, KG_GUESSERS = 256 };

typedef struct {
    const char *address, *password_file;
    kg_texts hosts;
} kg_access_settings;
extern const kg_option kg_access_options[];

typedef struct {
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } address;
    bool is_loopback;
    char password[KG_PASSWORD_SIZE]; // Empty if none is needed.
    const char *hosts;               // Further names for the Host header, with commas.
    // By a hash of the client's address, so that a guesser hardly ever locks another out.
    pthread_mutex_t lock;
    struct {
        double forgiven; // When all its wrong guesses will be.
        uint64_t
            latest; // A hash of the last. A browser repeats an old password, which is no guess.
    } guessers[KG_GUESSERS];
} kg_access;

typedef enum { KG_ADMITTED, KG_NOT_ADMITTED, KG_TOO_MANY_GUESSES } kg_admission;

// Refuses an address that cannot be read, or that is not loopback and has no password. Opens
// nothing.
kg_status kg_access_check(const kg_access_settings *settings, const kg_logger *log);
// The same, and reads the password.
kg_status kg_access_read(kg_access *access, const kg_access_settings *settings, kg_arena *arena,
                         const kg_logger *log);
// Gives a listening socket, and logs the page's URL.
kg_status kg_access_listen(const kg_access *access, int *listener, const kg_logger *log);

// A web site can point a name of its own at this machine, and then read what is served under that
// name. So a Host header must be a name that no stranger controls. Null is refused.
bool kg_access_allows_host(const kg_access *access, const char *header);
// `given` may be null, and `now` is in seconds. Thread-safe.
kg_admission kg_access_admit(kg_access *access, const struct sockaddr *client, const char *given,
                             double now);
