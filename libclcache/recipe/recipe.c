#include "recipe/recipe.h"

#include "base/property.h"
#include "recipe/lexer.h"

void recipe_file_free(recipe_file *file)
{
    buffer_free(&file->name);
    buffer_free(&file->label);
    buffer_free(&file->text);
}

static void unit_free(recipe_unit *unit)
{
    EACH (file, unit->files)
        recipe_file_free(file);
    LIST_FREE(unit->files);
    buffer_free(&unit->prelude);
    buffer_free(&unit->options);
    buffer_free(&unit->uncached_source);
    buffer_free(&unit->uncached_options);
}

void recipe_free(recipe *self)
{
    EACH (unit, self->units)
        unit_free(unit);
    LIST_FREE(self->units);
    buffer_free(&self->link_options);
}

void recipe_set_link_options(recipe *self, const char *text)
{
    build_options options = {0};
    options_add(&options, span_of(text));
    if (options.unknown.size > 0)
        recipe_doubt(self, RECIPE_OPAQUE, "the link option %.*s might read a file",
                     SPAN_ARGS(options.unknown));
    if (options.spelling > self->spelling)
        self->spelling = options.spelling;
    buffer_free(&self->link_options);
    self->link_options = options.kept;
    buffer_free(&options.folders);
}

static bool put_unit_summary(buffer *out, const recipe_unit *unit)
{
    bool failed = unit->files.count == 0 || unit->files.failed || unit->prelude.failed ||
                  unit->options.failed || unit->uncached_source.failed || unit->uncached_options.failed;
    put_u32(out, unit->is_spirv);
    put_span(out, buffer_span(&unit->options));
    put_span(out, buffer_span(&unit->prelude));
    put_u32(out, (uint32_t)unit->files.count);
    EACH (file, unit->files) {
        failed |= file->name.failed || file->text.failed;
        put_digest(out, digest_of(buffer_span(&file->text)));
        put_span(out, unit->uses_names ? buffer_span(&file->name) : span_of(""));
    }
    return !failed;
}

bool recipe_compute_digest(recipe *self)
{
    buffer summary = {0};
    bool whole = self->units.count > 0 && !self->units.failed && !self->link_options.failed;
    put_u32(&summary, self->kind);
    put_span(&summary, buffer_span(&self->link_options));
    put_u32(&summary, (uint32_t)self->units.count);
    EACH (unit, self->units)
        whole &= put_unit_summary(&summary, unit);
    self->digest = digest_of(buffer_span(&summary));
    whole &= !summary.failed;
    buffer_free(&summary);
    return whole;
}

span input_text(const clcache_input *input)
{
    return input->size ? (span){input->data, input->size} : span_of(input->data);
}

bool recipe_computes_with(const recipe *self, span options)
{
    bool found = false;
    buffer test = {0};
    for (span word; options_next(&options, &word);) {
        if (!span_starts_with(word, "-D") && !span_starts_with(word, "-U"))
            continue;
        span name = span_from(word, span_starts_with(span_from(word, 2), "\"") ? 3 : 2);
        size_t size = 0;
        while (size < name.size && is_name_char(name.data[size]))
            size++;
        buffer_truncate(&test, 0);
        buffer_format(&test, " defined(%.*s)", (int)size, name.data);
        /* The files without a name test the macros of computed includes. */
        EACH (unit, self->units)
            EACH (file, unit->files)
                found |= file->name.size == 0 && span_contains(buffer_span(&file->text), buffer_text(&test));
    }
    buffer_free(&test);
    return found;
}

const char *recipe_name(const recipe *self)
{
    return buffer_text(&self->units.items[0].files.items[0].name);
}

bool recipe_has_option(const recipe *self, const char *option)
{
    EACH (unit, self->units) {
        span rest = buffer_span(&unit->options);
        for (span word; options_next(&rest, &word);)
            if (span_is(word, option))
                return true;
    }
    return false;
}

static void describe_unit(const recipe_unit *unit, bool name_the_unit, buffer *lines)
{
    const recipe_file *root = unit->files.items;
    buffer label = {0};
    buffer_format(&label, "options%s%s", name_the_unit ? " of " : "",
                  name_the_unit ? buffer_text(&root->label) : "");
    property_add(lines, buffer_text(&label), buffer_span(&unit->options));
    if (unit->prelude.size > 0)
        property_add(lines, "definitions",
                     span_of(digest_to_hex(digest_of(buffer_span(&unit->prelude))).text));
    EACH (file, unit->files) {
        if (file->name.size == 0)
            continue;
        buffer_truncate(&label, 0);
        buffer_format(&label, "%s %s", file == root ? "source" : "header", buffer_text(&file->label));
        property_add(lines, buffer_text(&label), span_of(digest_to_hex(file->as_read).text));
        buffer_add_text(&label, ", its name");
        if (unit->uses_names)
            property_add(lines, buffer_text(&label), buffer_span(&file->name));
    }
    buffer_free(&label);
}

void recipe_describe(const recipe *self, buffer *lines)
{
    static const char *const steps[] = {"build", "compile and link", "compile"};
    property_add(lines, "steps", span_of(steps[self->kind]));
    EACH (unit, self->units)
        describe_unit(unit, self->units.count > 1, lines);
    if (self->kind == RECIPE_LINK)
        property_add(lines, "link options", buffer_span(&self->link_options));
}

void put_recipe(buffer *out, const recipe *self, bool with_uncached)
{
    put_u32(out, self->kind);
    put_u32(out, self->certainty);
    put_span(out, span_of(self->doubt.text));
    put_span(out, buffer_span(&self->link_options));
    put_u32(out, (uint32_t)self->units.count);
    EACH (unit, self->units) {
        put_u32(out, unit->is_spirv);
        put_u32(out, unit->uses_names);
        put_span(out, buffer_span(&unit->options));
        put_span(out, buffer_span(&unit->prelude));
        put_span(out, with_uncached ? buffer_span(&unit->uncached_source) : span_of(""));
        put_span(out, with_uncached ? buffer_span(&unit->uncached_options) : span_of(""));
        put_u32(out, (uint32_t)unit->files.count);
        EACH (file, unit->files) {
            put_span(out, buffer_span(&file->name));
            put_span(out, buffer_span(&file->label));
            put_digest(out, file->as_read);
            put_span(out, buffer_span(&file->text));
        }
    }
}

static void take_unit(reader *in, recipe_unit *unit)
{
    unit->is_spirv = take_u32(in);
    unit->uses_names = take_u32(in);
    buffer_add_span(&unit->options, take_span(in));
    buffer_add_span(&unit->prelude, take_span(in));
    buffer_add_span(&unit->uncached_source, take_span(in));
    buffer_add_span(&unit->uncached_options, take_span(in));
    for (uint32_t count = take_u32(in); count > 0 && !in->overrun; count--) {
        recipe_file *file = PUSH(unit->files);
        if (!file)
            return;
        buffer_add_span(&file->name, take_span(in));
        buffer_add_span(&file->label, take_span(in));
        file->as_read = take_digest(in);
        buffer_add_span(&file->text, take_span(in));
    }
}

bool take_recipe(reader *in, recipe *out)
{
    uint32_t kind = take_u32(in);
    uint32_t certainty = take_u32(in);
    *out = (recipe){0};
    if (kind > RECIPE_COMPILE || certainty > RECIPE_OPAQUE)
        return false;
    out->kind = kind;
    out->certainty = certainty;
    span doubt = take_span(in);
    reason_set(&out->doubt, "%.*s", SPAN_ARGS(doubt));
    buffer_add_span(&out->link_options, take_span(in));
    uint32_t count = take_u32(in);
    for (uint32_t i = 0; i < count && !in->overrun; i++) {
        recipe_unit *unit = PUSH(out->units);
        if (!unit)
            break;
        take_unit(in, unit);
    }
    return !in->overrun && (count == 1 || kind == RECIPE_LINK) && recipe_compute_digest(out);
}
