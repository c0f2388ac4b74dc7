// <tenon/view.h> under failing allocations, threads and wrong arguments. test_scene.py checks what
// is drawn.
#include <math.h>
#include <pthread.h>
#include <tenon/view.h>

#include "base/memory.h"
#include "support/check.h"

// A chain of Relus, of which the last is named, with a skip around it.
static tenon_model *make_model(int length) {
    tenon_model *model;
    tenon_value *ends[2];
    tenon_node *node;
    assert_ok(tenon_model_create(17, &model));
    tenon_graph *graph = tenon_model_graph(model);
    assert_ok(tenon_graph_add_input(graph, "x", &ends[0]));
    assert_ok(tenon_value_set_type(ends[0], TENON_FLOAT32, 2, (int64_t[]){2, 3}, NULL));
    ends[1] = ends[0];
    for (int i = 1; i <= length; i++) {
        assert_ok(
            tenon_graph_add_node(graph, "Relu", i == length ? "last" : "", &ends[1], 1, 1, &node));
        ends[1] = tenon_node_output(node, 0);
    }
    assert_ok(tenon_graph_add_node(graph, "Add", "sum", ends, 2, 1, &node));
    assert_ok(tenon_graph_add_output(graph, tenon_node_output(node, 0)));
    return model;
}

typedef struct request {
    tenon_model *model, *other;
    tenon_view_format format;
    const tenon_view_options *options;
    void *bytes;
    size_t size;
} request;

static tenon_status render(request *asked) {
    return tenon_view_render(asked->model, asked->other, asked->format, asked->options,
                             &asked->bytes, &asked->size);
}

static tenon_status render_and_free(void *asked) {
    TN_TRY(render(asked));
    tn_free(((request *)asked)->bytes);
    return TENON_OK;
}

static void any_allocation_may_fail(void **state) {
    (void)state;
    request asked = {make_model(6), make_model(7)};
    for (asked.format = TENON_VIEW_HTML; asked.format <= TENON_VIEW_PNG; asked.format++)
        check_every_allocation_failure(render_and_free, &asked);
    tenon_model_free(asked.model);
    tenon_model_free(asked.other);
}

static void *render_on_thread(void *asked) {
    return render(asked) == TENON_OK ? asked : NULL;
}

static void threads_draw_the_same(void **state) {
    (void)state;
    tenon_model *model = make_model(300);
    request asked[4];
    pthread_t threads[4];
    for (int i = 0; i < 4; i++) {
        asked[i] = (request){model, NULL, TENON_VIEW_HTML};
        assert_int_equal(pthread_create(&threads[i], NULL, render_on_thread, &asked[i]), 0);
    }
    for (int i = 0; i < 4; i++) {
        void *done;
        pthread_join(threads[i], &done);
        assert_non_null(done);
        assert_string_equal(asked[i].bytes, asked[0].bytes);
    }
    for (int i = 0; i < 4; i++)
        tn_free(asked[i].bytes);
    tenon_model_free(model);
}

static void assert_shows(request *asked, const char *first, const char *second) {
    assert_ok(render(asked));
    assert_non_null(strstr(asked->bytes, first));
    assert_non_null(strstr(asked->bytes, second));
    tn_free(asked->bytes);
}

static void times_add_up_and_errors_do_not(void **state) {
    (void)state;
    tenon_view_options options;
    tenon_view_options_init(&options, sizeof options);
    tenon_shade shades[] = {{"last", 0.001}, {"last", 0.002}, {"sum", 0.009}, {"absent", 5}};
    options.shades = shades;
    options.shade_count = TN_COUNT_OF(shades);
    request asked = {make_model(2), NULL, TENON_VIEW_SVG, &options};
    options.shading = TENON_SHADING_TIME;
    assert_shows(&asked, ">3.00 ms, 25.0%<", ">9.00 ms, 75.0%<");
    options.shading = TENON_SHADING_ERROR;
    shades[2].value = NAN;
    assert_shows(&asked, ">error 0.002<", ">error inf<");
    tenon_model_free(asked.model);
}

// A box's note is the text after its title.
static bool is_shaded(const char *picture, const char *title) {
    const char *next = strstr(strstr(picture, title) + strlen(title), "\">") + 2;
    return strncmp(next, "error", 5) == 0 || strncmp(next, "1000.00 ms", 10) == 0;
}

static void a_shared_name_is_a_node_for_times_and_a_tensor_for_errors(void **state) {
    (void)state;
    tenon_view_options options = {sizeof options, .shades = &(tenon_shade){"sum", 1},
                                  .shade_count = 1};
    request asked = {make_model(1), NULL, TENON_VIEW_SVG, &options};
    tenon_node *relu = tenon_graph_first_node(tenon_model_graph(asked.model));
    assert_ok(tenon_value_rename(tenon_node_output(tenon_node_next(relu), 0), "y"));
    assert_ok(tenon_value_rename(tenon_node_output(relu, 0), "sum"));
    for (int is_time = 0; is_time < 2; is_time++) {
        options.shading = is_time ? TENON_SHADING_TIME : TENON_SHADING_ERROR;
        assert_ok(render(&asked));
        assert_int_equal(is_shaded(asked.bytes, ">Add<"), is_time);
        assert_int_equal(is_shaded(asked.bytes, ">Relu<"), !is_time);
        tn_free(asked.bytes);
    }
    tenon_model_free(asked.model);
}

static void a_graph_with_a_cycle_is_drawn(void **state) {
    (void)state;
    request asked = {make_model(3), NULL, TENON_VIEW_SVG};
    tenon_graph *graph = tenon_model_graph(asked.model);
    assert_ok(tenon_node_set_input(tenon_graph_first_node(graph), 0, tenon_graph_output(graph, 0)));
    assert_shows(&asked, ">Relu<", ">Add<");
    asked.other = asked.model;
    assert_fails(render(&asked), TENON_ERROR_INVALID, "cycle");
    tenon_model_free(asked.model);
}

static void wrong_arguments_are_named(void **state) {
    (void)state;
    request asked = {make_model(1)};
    assert_fails(render(&asked), TENON_ERROR_ARGUMENT, "tenon_view_format");
    assert_fails(tenon_view_save(asked.model, NULL, "graph.pdf", NULL), TENON_ERROR_ARGUMENT,
                 "graph.pdf: a view's name must end in .html, .svg or .png");
    assert_ok(tenon_view_format_of("a.b/Graph.SVG", &asked.format));
    assert_int_equal(asked.format, TENON_VIEW_SVG);
    tenon_model_free(asked.model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_allocation_may_fail),
        cmocka_unit_test(threads_draw_the_same),
        cmocka_unit_test(times_add_up_and_errors_do_not),
        cmocka_unit_test(a_shared_name_is_a_node_for_times_and_a_tensor_for_errors),
        cmocka_unit_test(a_graph_with_a_cycle_is_drawn),
        cmocka_unit_test(wrong_arguments_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
