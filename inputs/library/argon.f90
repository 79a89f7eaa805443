! A plain MD code for argon that hands its forces to Verlitz. It runs once with its own pair loop
! and once with the library's, on the device that its argument names, as in `argon device=cuda`.
program argon
    use verlitz
    implicit none
    integer, parameter :: dp = kind(1d0), cells = 3, n = 4*cells**3, steps = 50
    real(dp), parameter :: epsilon = 0.0103_dp, sigma = 3.405_dp, cutoff = 7.5_dp ! eV, Å
    real(dp), parameter :: box = 5.4_dp*cells, dt = 10, mass = 39.948_dp*103.6427_dp ! Å, fs, eV fs²/Å²
    type(verlitz_session) :: session
    type(verlitz_potential) :: lennard_jones
    character(200) :: keys, potential

    call run('own loop', .false.)

    call get_command_argument(1, keys)
    write (potential, '(3(a, g0), a)') &
        '{kind: lj, epsilon: ', epsilon, ', sigma: ', sigma, ', cutoff: ', cutoff, '}'
    call check(verlitz_open(session, keys))
    call check(verlitz_potential_load(session, potential, lennard_jones))
    call run(verlitz_device(session), .true.)
    call verlitz_potential_free(lennard_jones)
    call verlitz_close(session)

contains

    ! All that replaces the routine below.
    subroutine library_forces(x, f, energy)
        real(dp), intent(in) :: x(3, n)
        real(dp), intent(out) :: f(3, n), energy
        integer, parameter :: elements(n) = 18
        real(dp), parameter :: cell(3, 3) = box*reshape([1, 0, 0, 0, 1, 0, 0, 0, 1], [3, 3])
        call check(verlitz_evaluate(lennard_jones, elements, x, energy, f, cell))
    end subroutine

    subroutine own_forces(x, f, energy)
        real(dp), intent(in) :: x(3, n)
        real(dp), intent(out) :: f(3, n), energy
        real(dp) :: d(3), r2, s6
        integer :: i, j
        f = 0
        energy = 0
        do i = 1, n - 1
            do j = i + 1, n
                d = x(:, i) - x(:, j)
                d = d - box*anint(d/box)
                r2 = sum(d**2)
                if (r2 >= cutoff**2) cycle
                s6 = (sigma**2/r2)**3
                energy = energy + 4*epsilon*s6*(s6 - 1)
                d = 24*epsilon*s6*(2*s6 - 1)/r2*d
                f(:, i) = f(:, i) + d
                f(:, j) = f(:, j) - d
            end do
        end do
    end subroutine

    ! Velocity Verlet from a shaken fcc crystal.
    subroutine run(name, hands_over)
        character(*), intent(in) :: name
        logical, intent(in) :: hands_over
        real(dp) :: x(3, n), v(3, n), f(3, n), energy
        integer :: i, step, site(3)
        do i = 0, n - 1
            site(2:3) = [mod(i/cells, 2*cells), i/(2*cells**2)]
            site(1) = 2*mod(i, cells) + mod(sum(site(2:3)), 2)
            x(:, i + 1) = site*box/(2*cells)
            v(:, i + 1) = 0.002_dp*sin([1, 2, 3]*real(i, dp)**2)
        end do
        do step = 0, steps
            if (step > 0) then
                v = v + dt/2*f/mass
                x = modulo(x + dt*v, box)
            end if
            if (hands_over) then
                call library_forces(x, f, energy)
            else
                call own_forces(x, f, energy)
            end if
            if (step > 0) v = v + dt/2*f/mass
        end do
        print '(a8, 2(a, f12.8), a)', name, ': potential', energy, ' kinetic', mass/2*sum(v**2), ' eV'
    end subroutine

    subroutine check(status)
        integer, intent(in) :: status
        if (status /= verlitz_ok) error stop verlitz_message()
    end subroutine

end program
