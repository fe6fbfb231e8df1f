// The manual is true: its examples run, its links and flags exist, and its reference is current.
// docs/code.md says how a code block is marked.
#include "tests/support/support.h"

#include <ctype.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_PAGES = 64, MOST_BLOCKS = 64 };

typedef struct {
    const char *language, *text;
} block;

typedef struct {
    const char *path;
    const char *prose; // All but the blocks.
    block blocks[MOST_BLOCKS];
    int block_count;
} page;

static page pages[MOST_PAGES];
static int page_count;

// Bash skips each command for which this trap fails, and with it the command's redirections.
static const char CHECK_ONLY[] =
    "kinegate() {\n"
    "    case $1 in\n"
    "    run) command kinegate config \"${@:2}\" ;;\n"
    "    *) command kinegate \"$@\" --help ;;\n"
    "    esac >/dev/null || kill $$\n"
    "}\n"
    "build/kinegate() { kinegate \"$@\"; }\n"
    "shopt -s extdebug\n"
    "trap '[[ $FUNCNAME == *kinegate || ${BASH_COMMAND#build/} == kinegate\\ * ]]' DEBUG\n";

static const char *span(const char *start, const char *end) {
    return text_of("%.*s", (int)(end - start), start);
}

static void read_page(page *read, const char *path) {
    *read = (page){.path = text_of("%s", path), .prose = ""};
    const char *rest = read_file(path, NULL);
    for (const char *fence; (fence = strstr(rest, "\n```")); rest += strlen("\n```")) {
        read->prose = text_of("%s%s", read->prose, span(rest, fence));
        const char *body = strchrnul(fence + 1, '\n');
        rest = strstr(body, "\n```");
        assert_true(rest && read->block_count < MOST_BLOCKS);
        read->blocks[read->block_count++] =
            (block){span(fence + strlen("\n```"), body), span(body + 1, rest + 1)};
    }
    read->prose = text_of("%s%s", read->prose, rest);
}

static void make_inputs(void) {
    expect_success(run("mkdir", "-p", "inputs/shots", "inputs/videos"));
    make_pan("inputs/clip.mp4", 128, 96, 12);
    ffmpeg("-i", "inputs/clip.mp4", "inputs/shots/f%04d.png");
    const char *script = "cd inputs; cp shots/f0001.png first.png; cp shots/f0002.png second.png\n"
                         "cp clip.mp4 videos/a.mp4; cp clip.mp4 videos/b.mp4\n"
                         "ln -s \"$0/samples\" \"$0/config\" \"$0/models\" \"$0/tests\" .";
    expect_success(run("sh", "-ec", script, SOURCE_FOLDER));
    const char *stack =
        "import glob, PIL.Image\n"
        "first, *rest = (PIL.Image.open(name).convert('L') for name in "
        "sorted(glob.glob('inputs/shots/*')))\n"
        "first.save('inputs/tissue.tif', save_all=True, append_images=rest, "
        "description='ImageJ=1.53\\nimages=12\\nchannels=2\\nframes=6\\nfinterval=0.1')";
    expect_success(run("python3", "-c", stack));
}

static int set_up(void **state) {
    glob_t found;
    if (enter_folder(state) ||
        glob(SOURCE_FOLDER "/{README,CHANGELOG,docs/*,samples/README,samples/*/README}.md",
             GLOB_BRACE, NULL, &found))
        return -1;
    assert_in_range(found.gl_pathc, 10, MOST_PAGES);
    for (; page_count < (int)found.gl_pathc; page_count++)
        read_page(&pages[page_count], found.gl_pathv[page_count]);
    globfree(&found);
    // The system's Python comes first, since that is the one that apt gives NumPy to.
    int failed = setenv(
        "PATH", text_of("%s:/usr/bin:%s", span(KINEGATE, strrchr(KINEGATE, '/')), getenv("PATH")),
        1);
    make_inputs();
    return failed;
}

// A test goes on after a fault, so that one run lists them all.
static int fault(const page *where, const char *what) {
    print_error("%s: %s\n", where->path, what);
    return 1;
}

// What would reach beyond the scratch folder, if its block were left unmarked by mistake.
static bool reaches_out(const char *text) {
    static const char *const SIGNS[] = {"://",  "camera:0", "/dev/video", "--preview", "ssh",
                                        "sudo", "apt ",     "apt-get",    NULL};
    for (const char *const *sign = SIGNS; *sign; sign++)
        for (const char *found = text; (found = strstr(found, *sign)); found++)
            if (found == text || !isalpha((unsigned char)**sign) ||
                !isalpha((unsigned char)found[-1]))
                return true;
    return false;
}

static outcome try_python(const char *text) {
#ifdef PYTHON_FOLDER
    setenv("PYTHONPATH", PYTHON_FOLDER, 1);
#else
    if (strstr(text, "import kinegate")) // Python cannot load a package that has a sanitizer.
        return (outcome){0};
#endif
    outcome result = run("python3", "-B", "-W", "error", "-c", text);
    // PyTorch is too large to install for one example.
    return strstr(result.err, "No module named 'torch'") ? (outcome){0} : result;
}

static outcome try_block(const block *example) {
    static const char *const SHOWN[] = {"text", "json", "c", "cmake", "csv", NULL};
    const char *language = example->language, *text = example->text;
    for (const char *const *shown = SHOWN; *shown; shown++)
        if (!strcmp(language, *shown))
            return (outcome){0};
    if (!strstr(language, " check") && reaches_out(text))
        return (outcome){.status = 1, .err = "it needs a network, a device or root: mark it"};
    if (!strcmp(language, "sh"))
        return run("timeout", "120", "bash", "-eo", "pipefail", "-c", text);
    if (!strcmp(language, "sh check"))
        return run("bash", "-c", text_of("%s%s\nkinegate --version", CHECK_ONLY, text));
    if (!strcmp(language, "python"))
        return try_python(text);
    if (!strcmp(language, "yaml") || !strcmp(language, "yaml check")) {
        write_file("example.yaml", text);
        const char *command = strchr(language, ' ') ? "config" : "run";
        return strstr(text, "stages:")
                   ? try_kinegate(command, "clip.mp4", "-c", "example.yaml", "-y")
                   : (outcome){0};
    }
    return (outcome){.status = 1, .err = "the block names no known language"};
}

static void the_examples_run(void **state) {
    (void)state;
    int faults = 0;
    for (const page *each = pages; each < pages + page_count; each++) {
        const char *folder = text_of("page%d", (int)(each - pages));
        expect_success(run("cp", "-R", "inputs", folder));
        assert_int_equal(chdir(folder), 0);
        for (const block *example = each->blocks; example < each->blocks + each->block_count;
             example++) {
            outcome result = try_block(example);
            if (result.status)
                faults += fault(each, text_of("this fails:\n%s%s", example->text, result.err));
        }
        if (strstr(each->prose, "\n\n    "))
            faults += fault(each, "an indented block cannot be run; fence it");
        assert_int_equal(chdir(".."), 0);
    }
    assert_int_equal(faults, 0);
}

static void a_checked_block_runs_nothing_and_finds_mistakes(void **state) {
    (void)state;
    const char *sound = "touch ran\nfalse | kinegate run camera:0 --frames ran.csv | tee ran\n";
    assert_int_equal(try_block(&(block){"sh check", sound}).status, 0);
    assert_contains(try_block(&(block){"sh", "touch ran # camera:0"}).err, "mark it");
    assert_false(file_exists("ran") || file_exists("ran.csv"));
    const char *const mistakes[] = {"kinegate run camera:0 --frame - | cat\ntrue\n",
                                    "build/kinegate run camera:0 --set clip.inptu=1\nkinegate -h",
                                    "kinegate train recipe.yaml --minuets 1 -o model\n", NULL};
    for (const char *const *text = mistakes; *text; text++)
        assert_int_not_equal(try_block(&(block){"sh check", *text}).status, 0);
}

static bool has_heading(const char *path, const char *anchor) {
    for (const char *line = read_file(path, NULL); (line = strstr(line, "\n#"));) {
        line += strspn(line, "\n# ");
        const char *wanted = anchor;
        for (; *line != '\n'; line++) {
            int letter = *line == ' ' ? '-' : tolower((unsigned char)*line);
            if (wanted && (isalnum(letter) || letter == '-' || letter == '_'))
                wanted = *wanted == letter ? wanted + 1 : NULL;
        }
        if (wanted && !*wanted)
            return true;
    }
    return false;
}

static bool leads_somewhere(const page *from, const char *link) {
    const char *anchor = strchrnul(link, '#');
    const char *folder = span(from->path, strrchr(from->path, '/'));
    const char *path = anchor == link ? from->path : text_of("%s/%s", folder, span(link, anchor));
    return strstr(link, "://") ||
           (file_exists(path) && (!*anchor || has_heading(path, anchor + 1)));
}

static void links_lead_somewhere(void **state) {
    (void)state;
    int faults = 0;
    for (const page *each = pages; each < pages + page_count; each++) {
        for (const char *rest = each->prose; (rest = strstr(rest, "]("));) {
            rest += 2;
            const char *link = span(rest, strchrnul(rest, ')'));
            if (!leads_somewhere(each, link))
                faults += fault(each, text_of("the link to %s is broken", link));
        }
    }
    assert_int_equal(faults, 0);
}

static void named_files_exist(void **state) {
    (void)state;
    const char *script = "cd \"$0\"; grep -oP '(?<=^|[ `])(\\.ci|cmake|common|config|io|models|"
                         "pipeline|samples|tests)/[a-z0-9_/.-]*[a-z0-9/](?=$|[ `])' \"$1\" |"
                         "while read -r path; do [ -e \"$path\" ] || echo \"$path\"; done";
    for (const page *each = pages; each < pages + page_count; each++) {
        outcome missing = run("bash", "-c", script, SOURCE_FOLDER, each->path);
        if (*missing.out || *missing.err)
            fail_msg("%s names %s%s", each->path, missing.out, missing.err);
    }
}

static bool has_word(const char *text, const char *word) {
    for (; (text = strstr(text, word)); text++)
        if (!isalnum((unsigned char)text[strlen(word)]) && text[strlen(word)] != '-')
            return true;
    return false;
}

// Another program's flag is known from the block that shows it in use.
static void named_flags_exist(void **state) {
    (void)state;
    const char *help = expect_success(run("bash", "-ec",
                                          "for name in $(kinegate -h | grep -oP '^  \\K[a-z]+'); do"
                                          " kinegate $name --help; done; echo --version"))
                           .out;
    int faults = 0;
    for (const page *each = pages; each < pages + page_count; each++) {
        for (const char *rest = each->prose; (rest = strstr(rest, "`--")); rest++) {
            const char *flag =
                span(rest + 1, rest + 1 + strspn(rest + 1, "-abcdefghijklmnopqrstuvwxyz"));
            bool known = has_word(help, flag);
            for (int i = 0; i < each->block_count; i++)
                known |= has_word(each->blocks[i].text, flag);
            if (!known)
                faults += fault(each, text_of("there is no %s", flag));
        }
    }
    assert_int_equal(faults, 0);
}

static void the_reference_is_current(void **state) {
    (void)state;
    const char *reference = read_file(SOURCE_FOLDER "/docs/stages.md", NULL);
    if (strcmp(reference, kinegate("stages", "--markdown").out) != 0)
        fail_msg("run: build/kinegate stages --markdown > docs/stages.md");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_reference_is_current),
        cmocka_unit_test(links_lead_somewhere),
        cmocka_unit_test(named_files_exist),
        cmocka_unit_test(named_flags_exist),
        cmocka_unit_test(a_checked_block_runs_nothing_and_finds_mistakes),
        cmocka_unit_test(the_examples_run),
    };
    return cmocka_run_group_tests(tests, set_up, leave_folder);
}
