#include "manual.h"

static const struct {
    const char *name;
    void (*print)(void);
} forms[] = {{"man", cli_print_man_page},
             {"bash", cli_print_bash_completion},
             {"zsh", cli_print_zsh_completion},
             {"fish", cli_print_fish_completion}};

static bool write_file(const char *path, void (*print)(void)) {
    if (!freopen(path, "w", stdout))
        return false;
    print();
    return fflush(stdout) == 0 && !ferror(stdout);
}

int main(int count, char **words) {
    for (size_t i = 0; count == 3 && i < TN_COUNT_OF(forms); i++) {
        if (!tn_equal(words[1], forms[i].name))
            continue;
        if (write_file(words[2], forms[i].print))
            return 0;
        perror(words[2]);
        return 1;
    }
    fprintf(stderr, "Usage: %s man|bash|zsh|fish FILE\n", words[0]);
    return 2;
}
