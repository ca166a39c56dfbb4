// Who is seen: heights, ranges, viewpoints, layers, families and caps, and the game's own
// questions.

#include "compat.h"

static wc_world *world;
static wc_tick_output *output;
static wc_entity_id player;
static wc_witness_id witness;

// Replaces the world with one that has only a player at the origin.
static void start(float radius, float hysteresis) {
    DEFAULTS(wc_config, config);
    DEFAULTS(wc_witness, settings);
    OK(wc_world_free(world));
    OK(wc_world_new(&config, &world));
    settings.entity = player = spawn(world, 1, 0, 0);
    settings.radius = radius;
    settings.hysteresis = hysteresis;
    EXPECT(settings.height_scale == 1 && settings.max_entities == WC_NO_MAX_ENTITIES);
    OK(wc_world_add_witness(world, &settings, &witness));
}

// Runs a tick, and says how the entity then stands.
static wc_explanation look(wc_entity_id entity) {
    wc_explanation pair;
    OK(wc_world_tick(world, 0, output));
    OK(wc_world_explain(world, witness, entity, &pair, sizeof pair));
    return pair;
}

static void check_height(void) {
    wc_entity_id bird;
    start(50, 0);
    DEFAULTS(wc_entity, entity);
    entity.x = 30;
    entity.height = 4;
    OK(wc_world_spawn(world, &entity, &bird));
    OK(wc_world_set_height_scale(world, witness, 10));
    EXPECT(look(bird).in_view && look(bird).distance == 50);
    OK(wc_world_set_height_scale(world, witness, 11));
    EXPECT(!look(bird).in_view);
    OK(wc_world_set_height(world, bird, 1));
    EXPECT(look(bird).in_view);
    OK(wc_world_set_heights(world, &bird, &(float){9}, 1));
    OK(wc_world_set_position(world, bird, 20, 0));
    GIVES(float, 9, wc_world_height, world, bird);
    EXPECT(wc_world_set_height_scale(world, witness, -1) == WC_ERROR_INVALID_VALUE);

    wc_inbox *inbox;
    OK(wc_world_inbox(world, &inbox));
    OK(wc_inbox_set_height(inbox, bird, 0));
    EXPECT(look(bird).distance == 20);
    OK(wc_inbox_free(inbox));
}

static void check_range(void) {
    static const float distances[] = {31, 30, 40, 41};
    static const wc_bool seen[] = {0, 1, 1, 0};
    wc_entity_id loot;
    start(300, 10);
    DEFAULTS(wc_entity, entity);
    entity.kind = 7;
    entity.has_range = 1;
    entity.range = 30;
    OK(wc_world_spawn(world, &entity, &loot));
    for (int i = 0; i < 4; i++) {
        OK(wc_world_set_position(world, loot, distances[i], 0));
        EXPECT(look(loot).in_view == seen[i]);
    }
    OK(wc_world_set_kind_range(world, 7, &(float){20}));
    OK(wc_world_set_range(world, loot, &(float){45}));
    EXPECT(look(loot).in_view);
    OK(wc_world_set_range(world, loot, NULL));
    EXPECT(!look(loot).in_view);
    OK(wc_world_set_kind_range(world, 7, NULL));
    EXPECT(look(loot).in_view);
}

static void check_viewpoints(void) {
    start(150, 0);
    wc_entity_id inside = spawn(world, 2, 900, 70), outside = spawn(world, 3, 900, 90);
    DEFAULTS(wc_viewpoint, scope);
    NONE(wc_world_viewpoint(world, witness, 2, &scope, sizeof scope));
    scope.entity = player;
    scope.radius = 1000;
    scope.boost = 4;
    scope.has_direction = 1;
    scope.direction = AT(1, 0, 0);
    scope.degrees = 10;
    OK(wc_world_set_viewpoint(world, witness, 2, &scope));
    wc_explanation pair = look(inside);
    EXPECT(pair.in_view && pair.reason == WC_REASON_VIEWPOINT && pair.viewpoint == 2);
    EXPECT(pair.delta < 1.25f && !look(outside).in_view);

    // A swing of 4 degrees is within the cone's hysteresis, and a quarter turn is not.
    OK(wc_world_set_viewpoint_directions(world, 2, &witness, &AT(1, -0.07f, 0), 1));
    EXPECT(look(inside).in_view);
    OK(wc_world_set_viewpoint_directions(world, 2, &witness, &AT(0, 1, 0), 1));
    EXPECT(!look(inside).in_view);
    OK(wc_world_set_viewpoint_points(world, 2, &witness, &AT(900, 80, 0), 1));
    EXPECT(look(outside).in_view && !look(inside).in_view);
    OK(wc_world_viewpoint(world, witness, 2, &scope, sizeof scope));
    EXPECT(scope.entity == 0 && scope.point.y == 80 && scope.direction.y == 1);
    EXPECT(scope.size == sizeof scope && scope.degrees == 10 && scope.cone_hysteresis == 5);

    OK(wc_world_set_viewpoint(world, witness, WC_MAX_VIEWPOINTS - 1, &scope));
    OK(wc_world_unset_viewpoint(world, witness, WC_MAX_VIEWPOINTS - 1));
    OK(wc_world_unset_viewpoint(world, witness, 2));
    EXPECT(!look(outside).in_view);
    EXPECT(wc_world_set_viewpoint_points(world, 2, &witness, &AT(0, 0, 0), 1) == WC_ERROR_CONFLICT);
}

static void check_required_layers(void) {
    wc_entity_id thief;
    start(100, 0);
    DEFAULTS(wc_entity, entity);
    entity.layers = 1u << 3;
    entity.required_layers = 1u << 31;
    OK(wc_world_spawn(world, &entity, &thief));
    OK(wc_world_set_witness_layers(world, witness, 1u << 3));
    EXPECT(look(thief).reason == WC_REASON_MISSING_LAYER && !look(thief).is_visible);
    OK(wc_world_set_witness_layers(world, witness, 1u << 3 | 1u << 31));
    EXPECT(look(thief).in_view);
    OK(wc_world_set_required_layers(world, thief, 1));
    EXPECT(!look(thief).in_view);
}

static void check_families_and_caps(void) {
    wc_entity_id rider;
    start(100, 0);
    wc_entity_id horse = spawn(world, 2, 150, 0), dog = spawn(world, 3, 5, 0);
    DEFAULTS(wc_entity, entity);
    entity.x = 150;
    entity.appeal_radius = 100;
    OK(wc_world_spawn(world, &entity, &rider));
    OK(wc_world_attach(world, rider, horse));
    GIVES(wc_bool, 1, wc_world_is_attached, world, rider);
    EXPECT(look(horse).reason == WC_REASON_ATTACHED && look(rider).in_view);
    OK(wc_world_set_parent(world, rider, 0));
    GIVES(wc_bool, 0, wc_world_is_attached, world, rider);

    OK(wc_world_set_max_entities(world, witness, 1));
    EXPECT(look(dog).in_view && look(rider).capped);
    OK(wc_world_set_max_entities(world, witness, WC_NO_MAX_ENTITIES));
    EXPECT(look(rider).in_view && !look(rider).capped);

    OK(wc_world_move_witness(world, witness, horse));
    OK(wc_world_set_sees_own_entity(world, witness, 1));
    EXPECT(look(horse).reason == WC_REASON_OWN && look(horse).in_view && !look(dog).in_view);
}

static void check_questions(void) {
    wc_entity_id found[ROOM];
    size_t count;
    start(100, 0);
    wc_entity_id east = spawn(world, 2, 10, 0), north = spawn(world, 3, 0, 20);
    OK(wc_world_set_layers(world, north, 2));
    OK(wc_world_set_height(world, north, 5));
    look(east);
    OK(wc_world_find_in_sphere(world, AT(13, 4, 0), 5, UINT32_MAX, found, ROOM, &count));
    EXPECT(count == 1 && found[0] == east);
    OK(wc_world_find_in_cuboid(world, AT(-1, -1, 1), AT(50, 50, 9), 3, found, ROOM, &count));
    EXPECT(count == 1 && found[0] == north);
    OK(wc_world_find_in_cone(world, AT(1, 0, 0), AT(1, 0, 0), 20, 50, 3, found, ROOM, &count));
    EXPECT(count == 1 && found[0] == east);
    OK(wc_world_find_nearest(world, AT(0, 30, 0), 2, 1, found, ROOM, &count));
    EXPECT(count == 2 && found[0] == player && found[1] == east);
    EXPECT(wc_world_find_in_sphere(world, AT(0, 0, 0), 99, 3, NULL, 0, &count) ==
           WC_ERROR_CAPACITY);
    EXPECT(count == 3);
}

void check_sight(void) {
    OK(wc_tick_output_new(&output));
    check_height();
    check_range();
    check_viewpoints();
    check_required_layers();
    check_families_and_caps();
    check_questions();
    OK(wc_world_free(world));
    OK(wc_tick_output_free(output));
}
