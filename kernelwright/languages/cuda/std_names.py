"""The names of the standard library that libcu++ has too, by the header of libcu++ that declares them."""

_TRAITS = """
alignment_of conjunction disjunction extent has_unique_object_representations has_virtual_destructor is_abstract
is_aggregate is_arithmetic is_array is_assignable is_base_of is_bounded_array is_class is_compound is_const
is_constructible is_convertible is_copy_assignable is_copy_constructible is_default_constructible is_destructible
is_empty is_enum is_final is_floating_point is_function is_fundamental is_integral is_literal_type is_lvalue_reference
is_member_function_pointer is_member_object_pointer is_member_pointer is_move_assignable is_move_constructible
is_nothrow_assignable is_nothrow_constructible is_nothrow_convertible is_nothrow_copy_assignable
is_nothrow_copy_constructible is_nothrow_default_constructible is_nothrow_destructible is_nothrow_move_assignable
is_nothrow_move_constructible is_nothrow_swappable is_nothrow_swappable_with is_null_pointer is_object is_pod
is_pointer is_polymorphic is_reference is_rvalue_reference is_same is_scalar is_signed is_standard_layout is_swappable
is_swappable_with is_trivial is_trivially_assignable is_trivially_constructible is_trivially_copy_assignable
is_trivially_copy_constructible is_trivially_copyable is_trivially_default_constructible is_trivially_destructible
is_trivially_move_assignable is_trivially_move_constructible is_unbounded_array is_union is_unsigned is_void
is_volatile negation rank
"""
_TRANSFORMATIONS = """
add_const add_cv add_lvalue_reference add_pointer add_rvalue_reference add_volatile aligned_storage aligned_union
common_reference common_type conditional decay enable_if make_signed make_unsigned remove_all_extents remove_const
remove_cv remove_cvref remove_extent remove_pointer remove_reference remove_volatile result_of type_identity
underlying_type
"""
_BY_HEADER = {
    "type_traits": "bool_constant false_type integral_constant is_constant_evaluated true_type void_t",
    "cstddef": "byte to_integer",
    "limits": """
        denorm_absent denorm_indeterminate denorm_present float_denorm_style float_round_style numeric_limits
        round_indeterminate round_to_nearest round_toward_infinity round_toward_neg_infinity round_toward_zero
    """,
    "utility": """
        as_const cmp_equal cmp_greater cmp_greater_equal cmp_less cmp_less_equal cmp_not_equal declval exchange get
        in_place in_place_index in_place_index_t in_place_t in_place_type in_place_type_t in_range index_sequence
        index_sequence_for integer_sequence make_index_sequence make_integer_sequence make_pair move_if_noexcept pair
        piecewise_construct piecewise_construct_t swap
    """,
    "ratio": """
        atto centi deca deci exa femto giga hecto kilo mega micro milli nano peta pico ratio ratio_add ratio_divide
        ratio_equal ratio_equal_v ratio_greater ratio_greater_equal ratio_greater_equal_v ratio_greater_v ratio_less
        ratio_less_equal ratio_less_equal_v ratio_less_v ratio_multiply ratio_not_equal ratio_not_equal_v
        ratio_subtract tera
    """,
    "bit": """
        bit_cast bit_ceil bit_floor bit_width countl_one countl_zero countr_one countr_zero endian has_single_bit
        popcount rotl rotr
    """,
    "concepts": """
        assignable_from common_reference_with common_with constructible_from convertible_to copy_constructible
        copyable default_initializable derived_from destructible equality_comparable equality_comparable_with
        equivalence_relation floating_point integral invocable movable move_constructible predicate regular
        regular_invocable relation same_as semiregular signed_integral strict_weak_order swappable swappable_with
        totally_ordered totally_ordered_with unsigned_integral
    """,
    "iterator": """
        addressof advance back_inserter begin bidirectional_iterator_tag cbegin cend crbegin crend data distance empty
        end forward_iterator_tag input_iterator_tag iterator_traits make_move_iterator make_reverse_iterator
        move_iterator next output_iterator_tag prev random_access_iterator_tag rbegin rend reverse_iterator size ssize
    """,
    "tuple": """
        apply forward_as_tuple ignore make_from_tuple make_tuple tie tuple tuple_cat tuple_element_t tuple_size_v
    """,
    "array": "array to_array",
    "functional": """
        binary_negate bind_front bit_and bit_not bit_or bit_xor cref divides equal_to greater greater_equal hash
        identity invoke invoke_result invoke_result_t is_invocable is_invocable_r is_invocable_r_v is_invocable_v
        is_nothrow_invocable is_nothrow_invocable_r is_nothrow_invocable_r_v is_nothrow_invocable_v less less_equal
        logical_and logical_not logical_or mem_fn minus modulus multiplies negate not1 not2 not_equal_to not_fn plus
        ref reference_wrapper unary_negate
    """,
    "algorithm": """
        adjacent_find all_of any_of binary_search copy copy_backward copy_if copy_n count count_if equal equal_range
        fill fill_n find find_end find_first_of find_if find_if_not for_each for_each_n generate generate_n includes
        is_heap is_heap_until is_partitioned is_permutation is_sorted is_sorted_until iter_swap
        lexicographical_compare lower_bound make_heap max_element merge min_element minmax minmax_element mismatch
        move_backward next_permutation none_of partial_sort partial_sort_copy partition partition_copy partition_point
        pop_heap prev_permutation push_heap remove remove_copy remove_copy_if remove_if replace replace_copy
        replace_copy_if replace_if reverse reverse_copy rotate rotate_copy search search_n set_difference
        set_intersection set_symmetric_difference set_union shift_left shift_right sort_heap swap_ranges transform
        unique unique_copy upper_bound
    """,
    "numeric": """
        accumulate adjacent_difference exclusive_scan gcd inclusive_scan inner_product iota lcm midpoint partial_sum
        reduce transform_exclusive_scan transform_inclusive_scan transform_reduce
    """,
    "optional": "make_optional nullopt nullopt_t optional",
    "span": "as_bytes as_writable_bytes dynamic_extent span",
    "variant": """
        get_if holds_alternative monostate variant variant_alternative variant_alternative_t variant_npos variant_size
        variant_size_v visit
    """,
    "bitset": "bitset",
    "complex": "arg complex conj imag norm polar proj real",
    "atomic": """
        atomic atomic_flag atomic_ref atomic_thread_fence memory_order memory_order_acq_rel memory_order_acquire
        memory_order_relaxed memory_order_release memory_order_seq_cst
    """,
}
HEADER_OF = {
    **{name + suffix: "type_traits" for name in _TRAITS.split() for suffix in ("", "_v")},
    **{name + suffix: "type_traits" for name in _TRANSFORMATIONS.split() for suffix in ("", "_t")},
    **{name: header for header, names in _BY_HEADER.items() for name in names.split()},
}
