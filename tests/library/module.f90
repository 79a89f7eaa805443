! The calls of the Fortran module that argon.f90 leaves out, against closed forms.
module ring
    implicit none
    integer, parameter :: dp = kind(1d0), sites = 30
    real(dp), parameter :: pi = acos(-1d0), flux = 0.05_dp
contains
    subroutine hop(x, y)
        real(dp), intent(in) :: x(:, :)
        real(dp), intent(out) :: y(:, :)
        y = -cshift(x, 1, 2) - cshift(x, -1, 2)
    end subroutine

    subroutine hop_with_flux(x, y)
        real(dp), intent(in) :: x(:, :)
        real(dp), intent(out) :: y(:, :)
        complex(dp) :: z(size(x, 1)/2, sites)
        z = cmplx(x(1::2, :), x(2::2, :), dp)
        z = -exp((0, 1)*flux)*cshift(z, 1, 2) - exp(-(0, 1)*flux)*cshift(z, -1, 2)
        y(1::2, :) = real(z)
        y(2::2, :) = aimag(z)
    end subroutine
end module

module teachers
    use verlitz, only: verlitz_stopped
    implicit none
    integer :: atoms_given = 0
    character(:), allocatable :: label_wanted
contains
    integer function interrupt(input, output)
        character(*), intent(in) :: input, output
        integer :: unit
        open (newunit=unit, file=input, status='old')
        read (unit, *) atoms_given
        close (unit)
        label_wanted = output
        interrupt = verlitz_stopped
    end function
end module

program calls
    use, intrinsic :: iso_c_binding, only: c_sizeof
    use ring
    use teachers
    use verlitz
    implicit none
    type(verlitz_session) :: session

    call expect(verlitz_open(session, 'devise=sim') == verlitz_bad_input)
    call expect(index(verlitz_message(), "did you mean 'device'?") > 0)
    call expect(verlitz_open(session, 'device=sim precision=double') == verlitz_ok)
    call use_device()
    call verlitz_close(session)
    call expect(verlitz_open(session) == verlitz_ok)
    call find_ring_levels()
    call find_dot_levels()
    call move_dimer()
    call learn_copper()
    call verlitz_close(session)

contains

    subroutine expect(holds)
        logical, intent(in) :: holds
        integer, save :: checks = 0
        checks = checks + 1
        if (holds) return
        print *, 'check', checks, 'fails; the last message: ', verlitz_message()
        error stop
    end subroutine

    subroutine use_device()
        type(verlitz_buffer) :: buffer
        real(dp) :: signal(4)
        signal = [1, 2, 4, 8]
        call expect(verlitz_buffer_new(session, c_sizeof(signal), buffer) == verlitz_ok)
        call expect(verlitz_write(buffer, signal, c_sizeof(signal)) == verlitz_ok)
        call expect(verlitz_start(session, 'walsh_levels', 1, [verlitz_argument_of(buffer), &
                                                               verlitz_argument_of([4, 0, 2])]) == 0)
        call expect(verlitz_wait(session) == verlitz_ok)
        call expect(verlitz_read(buffer, signal, 3*c_sizeof(signal(1)), c_sizeof(signal(1))) == 0)
        call expect(all(abs(signal - [-5, -9, 3, 8]) < 1e-14_dp))
        call verlitz_buffer_free(buffer)
    end subroutine

    subroutine find_ring_levels()
        real(dp), parameter :: waves(3) = [0, -1, 1]*2*pi/sites
        integer :: starts(sites + 1), columns(2*sites), i
        real(dp) :: energies(3), vectors(sites, 3)
        complex(dp) :: values(2*sites), states(sites, 3)
        starts = [(2*i + 1, i=0, sites)]
        columns = [(modulo(i, sites) + 1, modulo(i - 2, sites) + 1, i=1, sites)]
        values = [(-exp((0, 1)*flux), -exp(-(0, 1)*flux), i=1, sites)]

        call expect(verlitz_matrix_levels(session, starts, columns, -abs(values), energies, &
                                          vectors=vectors) == verlitz_ok)
        call expect(all(abs(energies + 2*cos(waves)) < 1e-10_dp))
        call expect(all(abs(vectors(:, 1)**2*sites - 1) < 1e-5_dp))
        call expect(verlitz_matrix_levels(session, starts, columns, values, energies) == verlitz_ok)
        call expect(all(abs(energies + 2*cos(waves + flux)) < 1e-10_dp))
        call expect(verlitz_operator_levels(session, sites, hop, energies, 'below=3') == verlitz_ok)
        call expect(all(abs(energies - 2*cos(waves)) < 1e-10_dp))
        call expect(verlitz_operator_levels(session, sites, hop_with_flux, energies, &
                                            vectors=states, is_complex=.true.) == verlitz_ok)
        call expect(all(abs(energies + 2*cos(waves + flux)) < 1e-10_dp))
        call expect(abs(states(2, 2)/states(1, 2) - exp((0, 1)*waves(2))) < 1e-5_dp)
    end subroutine

    ! A uniform potential shifts the levels of five silicon atoms.
    subroutine find_dot_levels()
        real(dp), parameter :: x(3, 5) = 5.431_dp/4*reshape( &
                               [0, 0, 0, 1, 1, 1, 1, -1, -1, -1, 1, -1, -1, -1, 1], [3, 5])
        real(dp) :: plain(2), shifted(2), densities(5, 2)
        call expect(verlitz_dot_levels(session, spread(14, 1, 5), x, plain) == verlitz_ok)
        call expect(verlitz_dot_levels(session, spread(14, 1, 5), x, shifted, densities=densities, &
                                       potentials=spread(0.25_dp, 1, 5)) == verlitz_ok)
        call expect(all(abs(shifted - plain - 0.25_dp) < 1e-9_dp))
        call expect(all(abs(sum(densities, 1) - 1) < 1e-10_dp))
    end subroutine

    ! Two atoms that meet through the boundary along the first cell vector, which is (0, 20, 0).
    subroutine move_dimer()
        type(verlitz_potential) :: argon
        type(verlitz_thermo) :: last
        real(dp) :: x(6), v(6), f(6), cell(3, 3), virial(3, 3), energies(2), pull, s6
        x = [0, 1, 0, 0, 17, 0]
        v = 0
        cell = reshape([0, 20, 0, 0, 0, 30, 30, 0, 0], [3, 3])
        s6 = (3.4_dp/4)**6
        pull = 24*0.01_dp*s6*(1 - 2*s6)/4
        call expect(verlitz_potential_load(session, '{kind: lj, epsilon: 0.01, sigma: 3.4, &
                                           &cutoff: 8}', argon) == verlitz_ok)
        call expect(verlitz_evaluate(argon, [18, 18], x, forces=f, cell=cell, virial=virial, &
                                     periodic=[.true., .false., .false.], energies=energies) == 0)
        call expect(all(abs(f - [0, -1, 0, 0, 1, 0]*pull) < 1e-6_dp))
        call expect(abs(virial(2, 2) + 4*pull) < 1e-6_dp)
        call expect(all(abs(energies - 0.02_dp*s6*(s6 - 1)) < 1e-6_dp))
        block
            real(dp) :: shares(3, 3, 2)
            call expect(verlitz_atom_virials(argon, [18, 18], x, shares, cell, &
                                             [.true., .false., .false.]) == verlitz_ok)
            call expect(all(abs(shares(2, 2, :) + 2*pull) < 1e-5_dp))
        end block
        block ! the same on the caller's lists; the ghosts 3 and 4 are images of the atoms 1 and 2
            type(verlitz_pair_style) :: style
            type(verlitz_pair_facts) :: facts
            real(dp) :: sites(3, 4), forces(3, 4), energy
            character(:), allocatable :: warning
            integer :: pass
            sites = 0
            sites(2, :) = [1, 17, 21, -3]
            call expect(verlitz_pair_style_load('{kind: lj, epsilon: 0.01, sigma: 3.4, cutoff: 8}', &
                                                'NULL Ar', style, facts=facts) == verlitz_ok)
            call expect(abs(facts%cutoff - 8) < 1e-6_dp .and. logical(facts%is_pairwise))
            do pass = 1, 2
                call expect(verlitz_pair_style_compute(style, [2, 2, 2, 2], [1_8, 2_8, 1_8, 2_8], &
                                                       sites, [1, 2], reshape([4, 0, 1, 3], [2, 2]), &
                                                       energy, forces, virial, warning=warning, &
                                                       are_unchanged=pass == 2) == verlitz_ok)
                call expect(all(abs(forces(2, :2) + forces(2, 3:) - [-pull, pull]) < 1e-6_dp))
                call expect(abs(energy - sum(energies)) < 1e-6_dp .and. warning == '')
                call expect(abs(virial(2, 2) + 4*pull) < 1e-6_dp)
            end do
            call verlitz_pair_style_free(style)
        end block
        call expect(verlitz_md(argon, [18, 18], x, v, 'steps=2', cell, masses=[1.0_dp, 2.0_dp], &
                               thermo=last) == verlitz_ok)
        call expect(last%step == 2 .and. abs(v(5)*2*103.6427_dp/(2*pull) - 1) < 2e-3_dp)
        call verlitz_potential_free(argon)
    end subroutine

    subroutine learn_copper()
        character(*), parameter :: keys = 'structure={shape: fcc, element: Cu, cells: 1} seed=1 &
            &temperature=300 atoms=4 frames=4 rounds=1 teacher_steps=0 overwrite=true &
            &fit={channels: 2, basis: 6, neurons: 4, cutoff: 4, steps: 50} '
        logical :: has_reached_goal, has_model
        call expect(verlitz_learn(session, keys//'teacher=mine', interrupt) == verlitz_stopped)
        call expect(atoms_given == 4 .and. index(label_wanted, 'learn.learn/labels/') == 1)
        call expect(verlitz_learn(session, keys//'teacher=gupta goal=1e-6', &
                                  has_reached_goal=has_reached_goal) == verlitz_ok)
        inquire (file='learn.model', exist=has_model)
        call expect(has_model .and. .not. has_reached_goal)
    end subroutine

end program
