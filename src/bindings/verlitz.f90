! verlitz.h for Fortran 2018; that header tells what each call does. Compile this file with your
! program. Functions return the status. An array x[n][3] of C is x(3, n) here, so the columns of a
! cell are its vectors, and a cell makes all directions periodic unless `periodic` is given.
module verlitz
    use, intrinsic :: iso_c_binding
    implicit none
    private

    public :: verlitz_message, verlitz_open, verlitz_close, verlitz_device
    public :: verlitz_potential_load, verlitz_potential_free, verlitz_evaluate, verlitz_md
    public :: verlitz_atom_virials
    public :: verlitz_pair_style_load, verlitz_pair_style_free, verlitz_pair_style_compute
    public :: verlitz_learn, verlitz_teacher
    public :: verlitz_dot_levels, verlitz_matrix_levels, verlitz_operator_levels, verlitz_product
    public :: verlitz_buffer_new, verlitz_buffer_free, verlitz_write, verlitz_read
    public :: verlitz_argument_of, verlitz_start, verlitz_wait

    integer, parameter, public :: verlitz_ok = 0, verlitz_failed = 1, verlitz_bad_input = 2
    integer, parameter, public :: verlitz_stopped = 75

    type, public :: verlitz_session
        type(c_ptr) :: handle = c_null_ptr
    end type

    type, public :: verlitz_potential
        type(c_ptr) :: handle = c_null_ptr
    end type

    type, public, bind(c) :: verlitz_pair_facts
        real(c_double) :: cutoff
        logical(c_bool) :: is_pairwise, passes_messages
        type(c_ptr) :: description
    end type

    type, public :: verlitz_pair_style
        type(c_ptr) :: handle = c_null_ptr
        integer(c_int), allocatable, private :: neighbours(:, :) ! the last lists, from 0
    end type

    type, public :: verlitz_buffer
        type(c_ptr) :: handle = c_null_ptr
    end type

    type, public, bind(c) :: verlitz_thermo
        integer(c_int64_t) :: step
        real(c_double) :: time, temperature, potential_energy, kinetic_energy, conserved_energy
        real(c_double) :: pressure, volume
    end type

    type, public, bind(c) :: verlitz_argument
        type(c_ptr) :: buffer = c_null_ptr
        real(c_double) :: number = 0
    end type

    type, bind(c) :: c_atoms
        integer(c_int64_t) :: count
        type(c_ptr) :: numbers, positions
        real(c_double) :: cell(3, 3) = 0
        logical(c_bool) :: periodic(3) = .false.
        type(c_ptr) :: velocities = c_null_ptr, masses = c_null_ptr, charges = c_null_ptr
        type(c_ptr) :: potentials = c_null_ptr, fixed = c_null_ptr
    end type

    type, bind(c) :: c_sites
        integer(c_int) :: owned, count
        type(c_ptr) :: positions, types, ids
        integer(c_int) :: centre_count
        type(c_ptr) :: centres, neighbour_counts, neighbours
        logical(c_bool) :: are_unchanged
        type(c_funptr) :: forward = c_null_funptr, reverse = c_null_funptr
        type(c_ptr) :: user = c_null_ptr
    end type

    type, bind(c) :: c_site_results
        type(c_ptr) :: forces, energies, atom_virials, virial
        real(c_double) :: energy = 0
        type(c_ptr) :: warning = c_null_ptr
    end type

    type, bind(c) :: c_levels
        integer(c_int) :: count
        type(c_ptr) :: energies, residuals = c_null_ptr, vectors = c_null_ptr, densities = c_null_ptr
    end type

    type, bind(c) :: c_matrix
        integer(c_int64_t) :: rows
        logical(c_bool) :: is_complex
        type(c_ptr) :: starts, columns, values
    end type

    type, bind(c) :: c_operator
        integer(c_int64_t) :: rows
        logical(c_bool) :: is_complex
        type(c_funptr) :: multiply
        type(c_ptr) :: user
    end type

    abstract interface
        ! y = Hx for the vectors x(k, :). A complex one has its real part in x(2k - 1, :).
        subroutine verlitz_product(x, y)
            import
            real(c_double), intent(in) :: x(:, :)
            real(c_double), intent(out) :: y(:, :)
        end subroutine

        ! Labels the frame of the file `input` into the file `output`.
        integer function verlitz_teacher(input, output)
            character(*), intent(in) :: input, output
        end function
    end interface

    type :: teacher_callback
        procedure(verlitz_teacher), pointer, nopass :: label
    end type

    type :: callback
        procedure(verlitz_product), pointer, nopass :: multiply
        integer :: parts, rows
    end type

    interface verlitz_matrix_levels
        module procedure real_matrix_levels, complex_matrix_levels
    end interface

    interface verlitz_argument_of
        module procedure buffer_argument, integer_argument, real_argument
    end interface

    interface
        integer(c_size_t) function strlen(text) bind(c)
            import
            type(c_ptr), value :: text
        end function

        type(c_ptr) function c_message() bind(c, name='verlitz_message')
            import
        end function

        integer(c_int) function c_open(communicator, keys, session) bind(c, name='verlitz_open')
            import
            integer(c_int), value :: communicator
            character(kind=c_char), intent(in) :: keys(*)
            type(c_ptr), intent(out) :: session
        end function

        subroutine c_close(session) bind(c, name='verlitz_close')
            import
            type(c_ptr), value :: session
        end subroutine

        type(c_ptr) function c_device(session) bind(c, name='verlitz_device')
            import
            type(c_ptr), value :: session
        end function

        integer(c_int) function c_load(session, name, potential) &
            bind(c, name='verlitz_potential_load')
            import
            type(c_ptr), value :: session
            character(kind=c_char), intent(in) :: name(*)
            type(c_ptr), intent(out) :: potential
        end function

        subroutine c_potential_free(potential) bind(c, name='verlitz_potential_free')
            import
            type(c_ptr), value :: potential
        end subroutine

        integer(c_int) function c_evaluate(potential, atoms, energy, forces, virial, energies) &
            bind(c, name='verlitz_evaluate')
            import
            type(c_ptr), value :: potential
            type(c_atoms), intent(in) :: atoms
            real(c_double), intent(out), optional :: energy, forces(*), virial(*), energies(*)
        end function

        integer(c_int) function c_atom_virials(potential, atoms, virials) &
            bind(c, name='verlitz_atom_virials')
            import
            type(c_ptr), value :: potential
            type(c_atoms), intent(in) :: atoms
            real(c_double), intent(out) :: virials(*)
        end function

        integer(c_int) function c_style_load(potential, elements, keys, style, facts) &
            bind(c, name='verlitz_pair_style_load')
            import
            character(kind=c_char), intent(in) :: potential(*), elements(*), keys(*)
            type(c_ptr), intent(out) :: style
            type(verlitz_pair_facts), intent(out), optional :: facts
        end function

        subroutine c_style_free(style) bind(c, name='verlitz_pair_style_free')
            import
            type(c_ptr), value :: style
        end subroutine

        integer(c_int) function c_style_compute(style, sites, results) &
            bind(c, name='verlitz_pair_style_compute')
            import
            type(c_ptr), value :: style
            type(c_sites), intent(in) :: sites
            type(c_site_results), intent(inout) :: results
        end function

        integer(c_int) function c_md(potential, atoms, keys, thermo) bind(c, name='verlitz_md')
            import
            type(c_ptr), value :: potential
            type(c_atoms), intent(inout) :: atoms
            character(kind=c_char), intent(in) :: keys(*)
            type(verlitz_thermo), intent(out), optional :: thermo
        end function

        integer(c_int) function c_learn(session, keys, teacher, user, has_reached_goal) &
            bind(c, name='verlitz_learn')
            import
            type(c_ptr), value :: session, user
            character(kind=c_char), intent(in) :: keys(*)
            type(c_funptr), value :: teacher
            logical(c_bool), intent(inout) :: has_reached_goal
        end function

        integer(c_int) function c_dot_levels(session, dot, keys, levels) &
            bind(c, name='verlitz_dot_levels')
            import
            type(c_ptr), value :: session
            type(c_atoms), intent(in) :: dot
            character(kind=c_char), intent(in) :: keys(*)
            type(c_levels) :: levels
        end function

        integer(c_int) function c_matrix_levels(session, matrix, keys, levels) &
            bind(c, name='verlitz_matrix_levels')
            import
            type(c_ptr), value :: session
            type(c_matrix), intent(in) :: matrix
            character(kind=c_char), intent(in) :: keys(*)
            type(c_levels) :: levels
        end function

        integer(c_int) function c_operator_levels(session, op, keys, levels) &
            bind(c, name='verlitz_operator_levels')
            import
            type(c_ptr), value :: session
            type(c_operator), intent(in) :: op
            character(kind=c_char), intent(in) :: keys(*)
            type(c_levels) :: levels
        end function

        integer(c_int) function c_buffer_new(session, bytes, buffer) &
            bind(c, name='verlitz_buffer_new')
            import
            type(c_ptr), value :: session
            integer(c_size_t), value :: bytes
            type(c_ptr), intent(out) :: buffer
        end function

        subroutine c_buffer_free(buffer) bind(c, name='verlitz_buffer_free')
            import
            type(c_ptr), value :: buffer
        end subroutine

        integer(c_int) function c_write(buffer, offset, from, bytes) bind(c, name='verlitz_write')
            import
            type(c_ptr), value :: buffer, from
            integer(c_size_t), value :: offset, bytes
        end function

        integer(c_int) function c_read(buffer, offset, to, bytes) bind(c, name='verlitz_read')
            import
            type(c_ptr), value :: buffer, to
            integer(c_size_t), value :: offset, bytes
        end function

        integer(c_int) function c_start(session, kernel, blocks, arguments, count) &
            bind(c, name='verlitz_start')
            import
            type(c_ptr), value :: session
            character(kind=c_char), intent(in) :: kernel(*)
            integer(c_int), value :: blocks, count
            type(verlitz_argument), intent(in) :: arguments(*)
        end function

        integer(c_int) function c_wait(session) bind(c, name='verlitz_wait')
            import
            type(c_ptr), value :: session
        end function
    end interface

contains

    function to_c(text)
        character(*), intent(in), optional :: text
        character(:, c_char), allocatable :: to_c
        to_c = c_null_char
        if (present(text)) to_c = trim(text)//c_null_char
    end function

    function from_c(address) result(text)
        type(c_ptr), intent(in) :: address
        character(:), allocatable :: text
        character(kind=c_char), pointer :: letters(:)
        call c_f_pointer(address, letters, [strlen(address)])
        text = transfer(letters, repeat(' ', size(letters)))
    end function

    type(c_ptr) function address_of(array)
        type(*), target, optional :: array(*)
        address_of = c_null_ptr
        if (present(array)) address_of = c_loc(array)
    end function

    integer(c_size_t) function or_zero(offset)
        integer(c_size_t), intent(in), optional :: offset
        or_zero = 0
        if (present(offset)) or_zero = offset
    end function

    subroutine set_cell(atoms, cell, periodic)
        type(c_atoms), intent(inout) :: atoms
        real(c_double), intent(in), optional :: cell(3, 3)
        logical, intent(in), optional :: periodic(3)
        if (present(cell)) atoms%cell = cell
        atoms%periodic = present(cell)
        if (present(periodic)) atoms%periodic = periodic
    end subroutine

    function verlitz_message() result(text)
        character(:), allocatable :: text
        text = from_c(c_message())
    end function

    ! `communicator` is an integer of `use mpi`, or the MPI_VAL of one of `use mpi_f08`.
    integer function verlitz_open(session, keys, communicator) result(status)
        type(verlitz_session), intent(out) :: session
        character(*), intent(in), optional :: keys
        integer, intent(in), optional :: communicator
        integer(c_int) :: ranks
        ranks = -1
        if (present(communicator)) ranks = communicator
        status = c_open(ranks, to_c(keys), session%handle)
    end function

    subroutine verlitz_close(session)
        type(verlitz_session), intent(inout) :: session
        call c_close(session%handle)
        session%handle = c_null_ptr
    end subroutine

    function verlitz_device(session) result(name)
        type(verlitz_session), intent(in) :: session
        character(:), allocatable :: name
        name = from_c(c_device(session%handle))
    end function

    integer function verlitz_potential_load(session, name, potential) result(status)
        type(verlitz_session), intent(in) :: session
        character(*), intent(in) :: name
        type(verlitz_potential), intent(out) :: potential
        status = c_load(session%handle, to_c(name), potential%handle)
    end function

    subroutine verlitz_potential_free(potential)
        type(verlitz_potential), intent(inout) :: potential
        call c_potential_free(potential%handle)
        potential%handle = c_null_ptr
    end subroutine

    integer function verlitz_evaluate(potential, numbers, positions, energy, forces, cell, &
                                      periodic, virial, energies, charges) result(status)
        type(verlitz_potential), intent(in) :: potential
        integer(c_int), intent(in), target, contiguous :: numbers(:)
        real(c_double), intent(in), target :: positions(3, size(numbers))
        real(c_double), intent(out), optional :: energy, forces(3, size(numbers))
        real(c_double), intent(in), optional :: cell(3, 3)
        logical, intent(in), optional :: periodic(3)
        real(c_double), intent(out), optional :: virial(3, 3), energies(size(numbers))
        real(c_double), intent(in), target, optional :: charges(size(numbers))
        type(c_atoms) :: atoms
        atoms = c_atoms(size(numbers), address_of(numbers), address_of(positions), &
                        charges=address_of(charges))
        call set_cell(atoms, cell, periodic)
        status = c_evaluate(potential%handle, atoms, energy, forces, virial, energies)
    end function

    ! virials(b, a, j) is the component ab of atom j's share.
    integer function verlitz_atom_virials(potential, numbers, positions, virials, cell, periodic, &
                                          charges) result(status)
        type(verlitz_potential), intent(in) :: potential
        integer(c_int), intent(in), target, contiguous :: numbers(:)
        real(c_double), intent(in), target :: positions(3, size(numbers))
        real(c_double), intent(out) :: virials(3, 3, size(numbers))
        real(c_double), intent(in), optional :: cell(3, 3)
        logical, intent(in), optional :: periodic(3)
        real(c_double), intent(in), target, optional :: charges(size(numbers))
        type(c_atoms) :: atoms
        atoms = c_atoms(size(numbers), address_of(numbers), address_of(positions), &
                        charges=address_of(charges))
        call set_cell(atoms, cell, periodic)
        status = c_atom_virials(potential%handle, atoms, virials)
    end function

    integer function verlitz_pair_style_load(potential, elements, style, keys, facts) result(status)
        character(*), intent(in) :: potential, elements
        type(verlitz_pair_style), intent(out) :: style
        character(*), intent(in), optional :: keys
        type(verlitz_pair_facts), intent(out), optional :: facts
        status = c_style_load(to_c(potential), to_c(elements), to_c(keys), style%handle, facts)
    end function

    subroutine verlitz_pair_style_free(style)
        type(verlitz_pair_style), intent(inout) :: style
        call c_style_free(style%handle)
        style = verlitz_pair_style()
    end subroutine

    ! Owned atom i has the sites neighbours(1:counts(i), i), from 1. `forward` and `reverse` are the
    ! c_funloc of subroutines with C's arguments, so their rows are from 0. `warning` is mostly empty.
    integer function verlitz_pair_style_compute(style, types, ids, positions, counts, neighbours, &
                                                energy, forces, virial, energies, atom_virials, &
                                                are_unchanged, forward, reverse, warning) &
        result(status)
        type(verlitz_pair_style), intent(inout), target :: style
        integer(c_int), intent(in), target, contiguous :: types(:), counts(:)
        integer(c_int64_t), intent(in), target :: ids(size(types))
        real(c_double), intent(in), target :: positions(3, size(types))
        integer(c_int), intent(in) :: neighbours(:, :)
        real(c_double), intent(out), optional :: energy
        real(c_double), intent(out), target, optional :: forces(3, size(types)), virial(3, 3), &
                                                         energies(size(counts)), &
                                                         atom_virials(3, 3, size(types))
        logical, intent(in), optional :: are_unchanged
        type(c_funptr), intent(in), optional :: forward, reverse
        character(:), allocatable, intent(out), optional :: warning
        integer(c_int), allocatable, target :: centres(:)
        type(c_ptr), allocatable, target :: lists(:)
        type(c_sites) :: sites
        type(c_site_results) :: results
        logical(c_bool) :: is_kept
        integer :: i
        is_kept = .false.
        if (present(are_unchanged)) is_kept = are_unchanged .and. allocated(style%neighbours)
        if (.not. is_kept) style%neighbours = neighbours(:, :size(counts)) - 1
        allocate (centres(size(counts)), lists(size(counts)))
        do i = 1, size(counts)
            centres(i) = i - 1
            lists(i) = address_of(style%neighbours(:, i))
        end do
        sites = c_sites(size(counts), size(types), address_of(positions), address_of(types), &
                        address_of(ids), size(counts), address_of(centres), address_of(counts), &
                        address_of(lists), is_kept)
        if (present(forward)) sites%forward = forward
        if (present(reverse)) sites%reverse = reverse
        results = c_site_results(address_of(forces), address_of(energies), &
                                 address_of(atom_virials), address_of(virial))
        status = c_style_compute(style%handle, sites, results)
        if (present(energy)) energy = results%energy
        if (present(warning)) then
            warning = ''
            if (c_associated(results%warning)) warning = from_c(results%warning)
        end if
    end function

    integer function verlitz_md(potential, numbers, positions, velocities, keys, cell, periodic, &
                                masses, charges, thermo) result(status)
        type(verlitz_potential), intent(in) :: potential
        integer(c_int), intent(in), target, contiguous :: numbers(:)
        real(c_double), intent(inout), target :: positions(3, size(numbers))
        real(c_double), intent(inout), target :: velocities(3, size(numbers))
        character(*), intent(in) :: keys
        real(c_double), intent(inout), optional :: cell(3, 3)
        logical, intent(in), optional :: periodic(3)
        real(c_double), intent(in), target, optional :: masses(size(numbers)), charges(size(numbers))
        type(verlitz_thermo), intent(out), optional :: thermo
        type(c_atoms) :: atoms
        atoms = c_atoms(size(numbers), address_of(numbers), address_of(positions), &
                        velocities=address_of(velocities), masses=address_of(masses), &
                        charges=address_of(charges))
        call set_cell(atoms, cell, periodic)
        status = c_md(potential%handle, atoms, to_c(keys), thermo)
        if (present(cell)) cell = atoms%cell
    end function

    integer(c_int) function call_teacher(user, input, output) bind(c, name='')
        type(c_ptr), value :: user, input, output
        type(teacher_callback), pointer :: teacher
        call c_f_pointer(user, teacher)
        call_teacher = teacher%label(from_c(input), from_c(output))
    end function

    integer function verlitz_learn(session, keys, teacher, has_reached_goal) result(status)
        type(verlitz_session), intent(in) :: session
        character(*), intent(in) :: keys
        procedure(verlitz_teacher), optional :: teacher
        logical, intent(out), optional :: has_reached_goal
        type(teacher_callback), target :: callers
        type(c_funptr) :: label
        logical(c_bool) :: has_reached
        label = c_null_funptr
        if (present(teacher)) then
            callers%label => teacher
            label = c_funloc(call_teacher)
        end if
        has_reached = .false.
        status = c_learn(session%handle, to_c(keys), label, c_loc(callers), has_reached)
        if (present(has_reached_goal)) has_reached_goal = has_reached
    end function

    ! This and the following find as many levels as `energies` holds.
    integer function verlitz_dot_levels(session, numbers, positions, energies, keys, densities, &
                                        potentials) result(status)
        type(verlitz_session), intent(in) :: session
        integer(c_int), intent(in), target, contiguous :: numbers(:)
        real(c_double), intent(in), target :: positions(3, size(numbers))
        real(c_double), intent(out), target, contiguous :: energies(:)
        character(*), intent(in), optional :: keys
        real(c_double), intent(out), target, optional :: densities(size(numbers), size(energies))
        real(c_double), intent(in), target, optional :: potentials(size(numbers))
        status = c_dot_levels(session%handle, &
                              c_atoms(size(numbers), address_of(numbers), address_of(positions), &
                                      potentials=address_of(potentials)), to_c(keys), &
                              c_levels(size(energies), address_of(energies), &
                                       densities=address_of(densities)))
    end function

    ! `starts` and `columns` count from 1.
    integer function matrix_levels(session, starts, columns, values, is_complex, keys, levels) &
        result(status)
        type(verlitz_session), intent(in) :: session
        integer, intent(in) :: starts(:), columns(:)
        type(c_ptr), intent(in) :: values
        logical(c_bool), intent(in) :: is_complex
        character(*), intent(in), optional :: keys
        type(c_levels) :: levels
        integer(c_int64_t), allocatable, target :: c_starts(:)
        integer(c_int32_t), allocatable, target :: c_columns(:)
        allocate (c_starts, source=int(starts - 1, c_int64_t))
        allocate (c_columns, source=int(columns - 1, c_int32_t))
        status = c_matrix_levels(session%handle, &
                                 c_matrix(size(starts) - 1, is_complex, address_of(c_starts), &
                                          address_of(c_columns), values), to_c(keys), levels)
    end function

    integer function real_matrix_levels(session, starts, columns, values, energies, keys, vectors) &
        result(status)
        type(verlitz_session), intent(in) :: session
        integer, intent(in) :: starts(:), columns(:)
        real(c_double), intent(in), target, contiguous :: values(:)
        real(c_double), intent(out), target, contiguous :: energies(:)
        character(*), intent(in), optional :: keys
        real(c_double), intent(out), target, optional :: vectors(size(starts) - 1, size(energies))
        status = matrix_levels(session, starts, columns, address_of(values), .false._c_bool, keys, &
                               c_levels(size(energies), address_of(energies), &
                                        vectors=address_of(vectors)))
    end function

    integer function complex_matrix_levels(session, starts, columns, values, energies, keys, &
                                           vectors) result(status)
        type(verlitz_session), intent(in) :: session
        integer, intent(in) :: starts(:), columns(:)
        complex(c_double), intent(in), target, contiguous :: values(:)
        real(c_double), intent(out), target, contiguous :: energies(:)
        character(*), intent(in), optional :: keys
        complex(c_double), intent(out), target, optional :: vectors(size(starts) - 1, size(energies))
        status = matrix_levels(session, starts, columns, address_of(values), .true._c_bool, keys, &
                               c_levels(size(energies), address_of(energies), &
                                        vectors=address_of(vectors)))
    end function

    integer(c_int) function call_back(user, count, x, y) bind(c, name='')
        type(c_ptr), value :: user, x, y
        integer(c_int), value :: count
        type(callback), pointer :: op
        real(c_double), pointer :: given(:, :), products(:, :)
        call c_f_pointer(user, op)
        call c_f_pointer(x, given, [op%parts*count, op%rows])
        call c_f_pointer(y, products, [op%parts*count, op%rows])
        call op%multiply(given, products)
        call_back = 0
    end function

    ! `vectors` is (rows, levels), and complex if the operator is.
    integer function verlitz_operator_levels(session, rows, multiply, energies, keys, vectors, &
                                             is_complex) result(status)
        type(verlitz_session), intent(in) :: session
        integer, intent(in) :: rows
        procedure(verlitz_product) :: multiply
        real(c_double), intent(out), target, contiguous :: energies(:)
        character(*), intent(in), optional :: keys
        type(*), target, optional :: vectors(*)
        logical, intent(in), optional :: is_complex
        type(callback), target :: op
        op%multiply => multiply
        op%rows = rows
        op%parts = 1
        if (present(is_complex)) op%parts = merge(2, 1, is_complex)
        status = c_operator_levels(session%handle, &
                                   c_operator(rows, op%parts == 2, c_funloc(call_back), c_loc(op)), &
                                   to_c(keys), c_levels(size(energies), address_of(energies), &
                                                        vectors=address_of(vectors)))
    end function

    integer function verlitz_buffer_new(session, bytes, buffer) result(status)
        type(verlitz_session), intent(in) :: session
        integer(c_size_t), intent(in) :: bytes
        type(verlitz_buffer), intent(out) :: buffer
        status = c_buffer_new(session%handle, bytes, buffer%handle)
    end function

    subroutine verlitz_buffer_free(buffer)
        type(verlitz_buffer), intent(inout) :: buffer
        call c_buffer_free(buffer%handle)
        buffer%handle = c_null_ptr
    end subroutine

    integer function verlitz_write(buffer, from, bytes, offset) result(status)
        type(verlitz_buffer), intent(in) :: buffer
        type(*), intent(in), target :: from(*)
        integer(c_size_t), intent(in) :: bytes
        integer(c_size_t), intent(in), optional :: offset
        status = c_write(buffer%handle, or_zero(offset), c_loc(from), bytes)
    end function

    integer function verlitz_read(buffer, to, bytes, offset) result(status)
        type(verlitz_buffer), intent(in) :: buffer
        type(*), intent(inout), target :: to(*)
        integer(c_size_t), intent(in) :: bytes
        integer(c_size_t), intent(in), optional :: offset
        status = c_read(buffer%handle, or_zero(offset), c_loc(to), bytes)
    end function

    type(verlitz_argument) elemental function buffer_argument(buffer)
        type(verlitz_buffer), intent(in) :: buffer
        buffer_argument = verlitz_argument(buffer=buffer%handle)
    end function

    type(verlitz_argument) elemental function integer_argument(number)
        integer, intent(in) :: number
        integer_argument = verlitz_argument(number=real(number, c_double))
    end function

    type(verlitz_argument) elemental function real_argument(number)
        real(c_double), intent(in) :: number
        real_argument = verlitz_argument(number=number)
    end function

    integer function verlitz_start(session, kernel, blocks, arguments) result(status)
        type(verlitz_session), intent(in) :: session
        character(*), intent(in) :: kernel
        integer, intent(in) :: blocks
        type(verlitz_argument), intent(in) :: arguments(:)
        status = c_start(session%handle, to_c(kernel), blocks, arguments, size(arguments))
    end function

    integer function verlitz_wait(session) result(status)
        type(verlitz_session), intent(in) :: session
        status = c_wait(session%handle)
    end function

end module
