// Programs whose gradient other tools got wrong, each the work of one thread. PITFALL(name, inputs, gradient, body)
// has the inputs x and the gradient by them in brackets. N(n) is a bound known only at run time.
// NOLINTBEGIN: these use on purpose what a linter objects to.
// clang-format off

// ---- Loops and branches
PITFALL(sum_after_loop, (1, 3, 2), (2, 2, 9),
        double s = 5; for (int k = 0; k < N(2); k++) s += x[k]; return s * x[2];)
PITFALL(reciprocal_of_sum_in_helper, (1, 3), (-0.0625, -0.0625), return reciprocal_of_sum(x, N(2));)
PITFALL(running_product, (2, 3, 5), (15, 10, 6), double p = 1; for (int k = 0; k < N(3); k++) p *= x[k]; return p;)
PITFALL(search_with_continue, (1), (7), return largest_multiple(x[0], N(4));)
PITFALL(search_with_continue_downwards, (-1), (2), return largest_multiple(x[0], N(4));)
PITFALL(repeated_addend, (2), (7), double v = x[0], s = 0; for (int k = 0; k < N(7); k++) s += v; return s;)
PITFALL(break_and_continue, (2), (8),
        double s = 0;
        for (int k = 1; k < N(9); k++) { if (k == N(2)) continue; s += k * x[0]; if (k == N(4)) break; }
        return s;)
PITFALL(unnamed_divisor, (1), (-2.5),
        double s = 0; for (int k = 0; k < N(2); k++) { double c = 1 + 2 * k; s += 8 / (c + x[0]); } return s;)
PITFALL(dense_layer, (1, 1), (48, 68),
        double w[3][3] = {{1, 2, 5}, {3, 4, 6}, {7, 8, 9}}, loss = 0;
        for (int a = 0; a < N(2); a++) {
            double h = 0;
            for (int b = 0; b < N(2); b++) h += w[a][b] * x[b];
            loss += h * h;
        }
        return loss;)
PITFALL(long_loop, (15), (15.0 / 35),
        double s = x[0]; for (int k = 0; k < N(1000); k++) s = sqrt(s * s + 1); return s;)

// ---- Overwritten locals
PITFALL(reassigned_component, (1), (6),
        wf_vec2d v = {0, 0}; v[0] = v[0] + x[0]; v[0] = v[0] + 2 * x[0]; v[0] = v[0] + 3 * x[0]; return v[0];)
PITFALL(buffer_zeroed_each_trip, (2), (3),
        double s = 0, t[2];
        for (int k = 0; k < N(3); k++) { for (int c = 0; c < 2; c++) t[c] = 0; t[k % 2] += x[0]; s += t[k % 2]; }
        return s;)

// ---- NaN, singular points and ties
PITFALL(squared_length_at_zero, (0, 0), (0, 0), double n = sqrt(x[0] * x[0] + x[1] * x[1]); return n * n;)
PITFALL(division_not_taken, (0), (2), double y = 2 * x[0]; if (x[0] > 1) y = 1 / x[0]; return y;)
PITFALL(power_of_zero, (0, 2), (0, 0), return pow(x[0], x[1]);)
PITFALL(first_power_of_zero, (0, 1), (1, 0), return pow(x[0], x[1]);)
PITFALL(product_with_zero, (3, 0, 5), (0, 15, 0), double p = 1; for (int k = 0; k < N(3); k++) p *= x[k]; return p;)
PITFALL(clamp_and_abs_at_kinks, (1, 0), (1, 0), return wf_clamp(x[0], 0, 1) + fabs(x[1]);)
PITFALL(extremes_with_nan, (3, 4), (1, 2), return fmax(NAN, x[0]) + 2 * fmin(x[1], NAN);)
PITFALL(equal_singular_values, (3, -4, 4, 3), (0.6, -0.8, 0.8, 0.6),
        wf_mat22d u, v; wf_vec2d s;
        wf_svd(wf_from_rows((wf_vec2d){x[0], x[1]}, (wf_vec2d){x[2], x[3]}), &u, &s, &v);
        return s.x + s.y;)

// ---- Missing rules
PITFALL(scalar_over_vector, (8, 2, 4), (0.75, -2, -0.5), return wf_sum(x[0] / (wf_vec2d){x[1], x[2]});)
PITFALL(sign_of_vector, (-2, 3), (0, -1), return wf_sign((wf_vec2d){x[0], x[1]}).x * x[1];)
PITFALL(clamp_inside, (0.25), (4), return 4 * wf_clamp(x[0], 0, 1);)
PITFALL(helper_of_forward_only_kernel, (2), (12), return cube(x[0]);)
// clang-format on
// NOLINTEND
