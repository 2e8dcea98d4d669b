// The closest point of a triangle mesh, and the first that a ray hits. Each query finds a face, and then computes its
// result from that face alone, which is all that a gradient passes through. Included once for each precision.

#define WF_MESH_POINT WF_TYPE(wf_mesh_point)
#define WF_TRIANGLE WF_TYPE(wf_detail_triangle)
#define WF_BALL WF_TYPE(wf_detail_ball_probe)

// With no face, `distance` is the query's limit, and the other members are zero.
typedef struct WF_MESH_POINT {
    int face;           // or -1
    wf_vec3i corners;   // the face's vertices
    WF_VECTOR3 weights; // of those, which give `point`
    WF_VECTOR3 point;
    WF_VECTOR3 normal; // of length 1, towards the side from which the corners go anticlockwise
    WF_REAL distance;  // along a ray, in lengths of its direction
} WF_MESH_POINT;

typedef struct WF_TRIANGLE {
    WF_VECTOR3 a, b, c;
} WF_TRIANGLE;

WF_FUNCTION WF_TRIANGLE wf_detail_triangle_at(const WF_VECTOR3 *vertices, wf_vec3i corners)
{
    return (WF_TRIANGLE){vertices[corners.x], vertices[corners.y], vertices[corners.z]};
}

// A factor that brings two edges to a size at which their fourth powers neither overflow nor vanish.
WF_FUNCTION WF_REAL wf_detail_unit_of(WF_VECTOR3 first, WF_VECTOR3 second)
{
    return wf_stop_gradient(1 / wf_detail_greater(wf_sum(wf_abs(first) + wf_abs(second)), (WF_REAL)0x1p-100));
}

// The point with these weights, less the first corner.
WF_FUNCTION WF_VECTOR3 wf_detail_within(WF_TRIANGLE t, WF_VECTOR3 weights)
{
    return (t.b - t.a) * weights.y + (t.c - t.a) * weights.z;
}

WF_FUNCTION WF_MESH_POINT wf_detail_mesh_point(const wf_bvh *leaf, WF_TRIANGLE t, WF_VECTOR3 weights, WF_REAL distance)
{
    WF_REAL unit = wf_detail_unit_of(t.b - t.a, t.c - t.a);
    WF_VECTOR3 normal = wf_normalize(wf_cross((t.b - t.a) * unit, (t.c - t.a) * unit));
    return (WF_MESH_POINT){leaf->item, leaf->corners, weights, t.a + wf_detail_within(t, weights), normal, distance};
}

// ---- The closest point

typedef struct WF_BALL {
    WF_VECTOR3 centre;
    WF_REAL squared_radius;
} WF_BALL;

WF_FUNCTION bool wf_detail_meets(WF_BALL ball, WF_VECTOR3 lower, WF_VECTOR3 upper, WF_REAL *gap)
{
    WF_VECTOR3 offset;
    for (int k = 0; k < 3; k++)
        offset[k] = wf_detail_lesser(wf_detail_greater(lower[k], ball.centre[k]), upper[k]) - ball.centre[k];
    *gap = wf_dot(offset, offset);
    return (lower.x <= upper.x) & (*gap < ball.squared_radius);
}
WF_DESCENT(WF_BALL)

// How far along an edge its closest point is. Sets the squared distance.
WF_FUNCTION WF_REAL wf_detail_along(WF_VECTOR3 edge, WF_VECTOR3 offset, WF_REAL *squared)
{
    WF_REAL length = wf_dot(edge, edge);
    WF_REAL along = wf_clamp(wf_dot(edge, offset) / (length > 0 ? length : 1), 0, 1);
    *squared = wf_dot(offset - edge * along, offset - edge * along);
    return along;
}

// The weights of a triangle's closest point. A thin triangle's plane is known too badly to be trusted over its edges.
WF_FUNCTION WF_VECTOR3 wf_detail_closest(WF_TRIANGLE t, WF_VECTOR3 p, bool *is_inside)
{
    WF_REAL unit = wf_detail_unit_of(t.b - t.a, t.c - t.a), to_ab, to_ac, to_bc;
    WF_VECTOR3 ab = t.b - t.a, ac = t.c - t.a, ap = p - t.a;
    WF_REAL on_ab = wf_detail_along(ab, ap, &to_ab), on_ac = wf_detail_along(ac, ap, &to_ac);
    WF_REAL on_bc = wf_detail_along(t.c - t.b, p - t.b, &to_bc), to_edge = wf_detail_lesser(to_ab, to_ac);
    WF_VECTOR3 on_edge = to_ab < to_ac ? (WF_VECTOR3){1 - on_ab, on_ab, 0} : (WF_VECTOR3){1 - on_ac, 0, on_ac};
    on_edge = to_bc < to_edge ? (WF_VECTOR3){0, 1 - on_bc, on_bc} : on_edge;

    WF_VECTOR3 normal = wf_cross(ab * unit, ac * unit), turned = wf_cross(normal, ap * unit);
    WF_REAL area = wf_dot(normal, normal), share = unit / (area > 0x1p-60f ? area : 1);
    WF_REAL v = wf_dot(turned, ac) * share, w = -wf_dot(turned, ab) * share;
    WF_VECTOR3 off = ap - ab * v - ac * w;
    bool is_trusted = (area > 0x1p-20f) | (wf_dot(off, off) < wf_detail_lesser(to_bc, to_edge));
    *is_inside = (wf_detail_lesser(wf_detail_lesser(v, w), 1 - v - w) >= -WF_SLACK) & (area > 0x1p-60f) & is_trusted;
    return *is_inside ? (WF_VECTOR3){1 - v - w, v, w} : on_edge;
}

// The point of the mesh that is closest to `p`, if that is nearer than `limit`.
WF_FUNCTION WF_MESH_POINT wf_mesh_closest(const wf_bvh *mesh, const WF_VECTOR3 *vertices, WF_VECTOR3 p, WF_REAL limit)
{
    WF_BALL ball = {wf_stop_gradient(p), wf_stop_gradient(limit * limit)};
    wf_detail_walk walk = wf_detail_walk_from_root(mesh, wf_detail_is_finite(p) & (limit > 0));
    int best = 0;
    bool is_inside;
    while (walk.node) {
        // Leaves come thick and fast here, so the threads of a vector do not wait long for one that has none.
        for (int trips = 0; wf_detail_is_at_branch(walk) & (trips < 4); trips++)
            wf_detail_descend(&walk, ball);
        if (!(walk.node & 1))
            continue;
        WF_TRIANGLE t = wf_stop_gradient(wf_detail_triangle_at(vertices, wf_detail_leaf(mesh, walk.node)->corners));
        WF_VECTOR3 offset = ball.centre - t.a - wf_detail_within(t, wf_detail_closest(t, ball.centre, &is_inside));
        // Where rounding makes a tie between a face and its neighbour's edge, the point must slide on the face.
        WF_REAL squared = wf_dot(offset, offset) * (is_inside ? 1 : 1 + 8 * WF_SLACK);
        best = squared < ball.squared_radius ? walk.node : best;
        ball.squared_radius = wf_detail_lesser(squared, ball.squared_radius);
        wf_detail_step(&walk, false, false, false);
    }
    if (!best)
        return (WF_MESH_POINT){.face = -1, .distance = limit};
    const wf_bvh *leaf = wf_detail_leaf(mesh, best);
    WF_TRIANGLE t = wf_detail_triangle_at(vertices, leaf->corners);
    WF_VECTOR3 weights = wf_detail_closest(t, p, &is_inside);
    return wf_detail_mesh_point(leaf, t, weights, wf_length(p - t.a - wf_detail_within(t, weights)));
}

// ---- Rays

// Where a point lies across the ray, in x and y, and along it. A vertex comes out the same in each of its faces.
WF_FUNCTION WF_VECTOR3 wf_detail_sighted(WF_VECTOR3 offset, WF_VECTOR3 direction)
{
    WF_VECTOR3 size = wf_abs(direction);
    bool is_x = (size.x > size.y) & (size.x > size.z), is_y = size.y > size.z;
    WF_VECTOR3 d = is_x ? direction.yzx : is_y ? direction.zxy : direction;
    WF_VECTOR3 o = is_x ? offset.yzx : is_y ? offset.zxy : offset;
    return (WF_VECTOR3){WF_MATH(fma)(-d.x / d.z, o.z, o.x), WF_MATH(fma)(-d.y / d.z, o.z, o.y), o.z * (1 / d.z)};
}

// The side of an edge on which the ray passes. Its sign is exact, so no ray slips between two faces.
WF_FUNCTION WF_REAL wf_detail_side(WF_VECTOR3 from, WF_VECTOR3 to)
{
    WF_REAL rounded = from.y * to.x;
    return WF_MATH(fma)(from.x, to.y, -rounded) + WF_MATH(fma)(-from.y, to.x, rounded);
}

// The weights of the point at which a ray's line goes through a triangle. Sets its distance, which is -1 for a miss.
WF_FUNCTION WF_VECTOR3 wf_detail_pierce(WF_TRIANGLE t, WF_VECTOR3 origin, WF_VECTOR3 direction, WF_REAL *distance)
{
    WF_VECTOR3 a = wf_detail_sighted(t.a - origin, direction), b = wf_detail_sighted(t.b - origin, direction);
    WF_VECTOR3 c = wf_detail_sighted(t.c - origin, direction);
    WF_VECTOR3 sides = {wf_detail_side(b, c), wf_detail_side(c, a), wf_detail_side(a, b)};
    WF_VECTOR3 weights = sides / wf_sum(sides);
    bool hits = (weights.x >= 0) & (weights.y >= 0) & (weights.z >= 0);
    *distance = hits ? wf_dot(weights, (WF_VECTOR3){a.z, b.z, c.z}) : -1;
    return weights;
}

// The first point origin + t * direction, for t from 0 to `limit`, that lies on either side of a face.
WF_FUNCTION WF_MESH_POINT wf_mesh_ray(const wf_bvh *mesh, const WF_VECTOR3 *vertices, WF_VECTOR3 origin,
                                      WF_VECTOR3 direction, WF_REAL limit)
{
    WF_RAY ray = wf_stop_gradient(wf_detail_ray(origin, direction, limit));
    wf_detail_walk walk = wf_detail_walk_from_root(mesh, ray.is_valid);
    int best = 0;
    WF_REAL distance;
    for (; wf_detail_find_leaf(&walk, ray); wf_detail_step(&walk, false, false, false)) {
        WF_TRIANGLE t = wf_stop_gradient(wf_detail_triangle_at(vertices, wf_detail_leaf(mesh, walk.node)->corners));
        wf_detail_pierce(t, ray.origin, ray.direction, &distance);
        bool is_first = (distance >= 0) & (distance <= ray.limit);
        best = is_first ? walk.node : best;
        ray.limit = is_first ? distance : ray.limit;
    }
    if (!best)
        return (WF_MESH_POINT){.face = -1, .distance = limit};
    const wf_bvh *leaf = wf_detail_leaf(mesh, best);
    WF_TRIANGLE t = wf_detail_triangle_at(vertices, leaf->corners);
    WF_VECTOR3 weights = wf_detail_pierce(t, origin, direction, &distance);
    return wf_detail_mesh_point(leaf, t, weights, distance);
}

#undef WF_BALL
#undef WF_TRIANGLE
#undef WF_MESH_POINT
