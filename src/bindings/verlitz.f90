module verlitz
end module
