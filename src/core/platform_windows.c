#include "core/files.h"

#include <fcntl.h>
#include <io.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utime.h>

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include <psapi.h>

enum { LONGEST_VARIABLE = 32768 };

/* Returned by value, so that a call can stand as an argument. Empty if the text does not convert.
 */
typedef struct {
    wchar_t text[SK_PATH_BYTES];
} wide_path;

static wide_path widen(const char *path)
{
    wide_path wide;
    if (!MultiByteToWideChar(CP_UTF8, 0, path, -1, wide.text, SK_PATH_BYTES)) {
        wide.text[0] = L'\0';
    }
    for (wchar_t *slash = wcschr(wide.text, L'/'); slash; slash = wcschr(slash, L'/')) {
        *slash = L'\\';
    }
    return wide;
}

static bool narrow(const wchar_t *wide, char *text, int capacity)
{
    if (!WideCharToMultiByte(CP_UTF8, 0, wide, -1, text, capacity, NULL, NULL)) {
        return false;
    }
    for (char *slash = strchr(text, '\\'); slash; slash = strchr(slash, '\\')) {
        *slash = '/';
    }
    return true;
}

void sk_mutex_acquire(sk_mutex *mutex)
{
    AcquireSRWLockExclusive((PSRWLOCK)mutex);
}

void sk_mutex_release(sk_mutex *mutex)
{
    ReleaseSRWLockExclusive((PSRWLOCK)mutex);
}

void sk_wait(sk_condition *condition, sk_mutex *mutex)
{
    SleepConditionVariableSRW((PCONDITION_VARIABLE)condition, (PSRWLOCK)mutex, INFINITE, 0);
}

void sk_wake_all(sk_condition *condition)
{
    WakeAllConditionVariable((PCONDITION_VARIABLE)condition);
}

static DWORD WINAPI start_thread(void *run)
{
    ((void (*)(void))run)();
    return 0;
}

bool sk_thread_start(void (*run)(void))
{
    HANDLE thread = CreateThread(NULL, 0, start_thread, (void *)run, 0, NULL);
    return thread && CloseHandle(thread);
}

int sk_processor_count(void)
{
    DWORD_PTR allowed = 0;
    DWORD_PTR all = 0;
    GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all);
    return allowed ? __builtin_popcountll(allowed) : 1;
}

int64_t sk_milliseconds(void)
{
    return (int64_t)GetTickCount64();
}

void *sk_pages_map(size_t bytes)
{
    return VirtualAlloc(NULL, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
}

/* Large pages need a privilege that few users have. */
void *sk_pages_map_huge(size_t bytes)
{
    return sk_pages_map(bytes);
}

void sk_pages_unmap(void *pages, size_t bytes)
{
    (void)bytes;
    VirtualFree(pages, 0, MEM_RELEASE);
}

void sk_pages_bequeath(void *pages, size_t bytes)
{
    (void)pages;
    (void)bytes;
}

void sk_call_ignoring_interrupts(void (*function)(void))
{
    void (*const interrupt)(int) = signal(SIGINT, SIG_IGN);
    function();
    signal(SIGINT, interrupt);
}

void sk_call_in_forked_children(void (*function)(void))
{
    (void)function;
}

void sk_sleep(int milliseconds)
{
    Sleep(milliseconds);
}

const char *sk_environment(const char *name)
{
    /* Each distinct value is kept for ever, so that callers need free nothing. */
    static sk_mutex mutex = SK_MUTEX_INIT;
    static sk_strings values;
    static wchar_t wide[LONGEST_VARIABLE];
    static char text[3 * LONGEST_VARIABLE];
    sk_mutex_acquire(&mutex);
    const bool found = GetEnvironmentVariableW(widen(name).text, wide, LONGEST_VARIABLE) > 0 &&
                       narrow(wide, text, sizeof text);
    const char *value = found ? sk_strings_add(&values, text) : "";
    sk_mutex_release(&mutex);
    return *value ? value : NULL;
}

void *sk_shared_open(const char *path)
{
    /* NVRTC and cuFFT open their neighbours later, by bare name. */
    char folder[SK_PATH_BYTES];
    if (sk_path_parent(folder, path)) {
        AddDllDirectory(widen(folder).text);
    }
    HMODULE library =
        LoadLibraryExW(widen(path).text, NULL,
                       LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR | LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
    if (!library) {
        const DWORD code = GetLastError();
        wchar_t wide[256] = L"";
        char reason[1024] = "";
        FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS |
                           FORMAT_MESSAGE_MAX_WIDTH_MASK,
                       NULL, code, 0, wide, ARRAYSIZE(wide), NULL);
        narrow(wide, reason, sizeof reason);
        sk_set_message("%s: %s(error %lu)", path, reason, code);
    }
    return library;
}

void *sk_shared_symbol(void *library, const char *name)
{
    return (void *)GetProcAddress(library, name);
}

void sk_shared_list_loaded(sk_strings *paths, bool (*wanted)(const char *name))
{
    HMODULE modules[4096];
    DWORD bytes = 0;
    EnumProcessModules(GetCurrentProcess(), modules, sizeof modules, &bytes);
    for (size_t i = 0; i < bytes / sizeof(HMODULE) && i < ARRAYSIZE(modules); ++i) {
        wide_path wide;
        char path[SK_PATH_BYTES];
        if (GetModuleFileNameW(modules[i], wide.text, SK_PATH_BYTES) &&
            narrow(wide.text, path, sizeof path) && wanted(sk_path_name(path))) {
            sk_strings_add(paths, path);
        }
    }
}

void sk_shared_list_folders(sk_strings *folders, bool (*wanted)(const char *name))
{
    (void)wanted;
    wide_path wide;
    char folder[SK_PATH_BYTES];
    if (GetSystemDirectoryW(wide.text, SK_PATH_BYTES) && narrow(wide.text, folder, sizeof folder)) {
        sk_strings_add(folders, folder);
    }
    for (const char *rest = sk_environment("PATH"); rest && *rest; rest += *rest == ';') {
        const int length = (int)strcspn(rest, ";");
        if (length > 0 && snprintf(folder, sizeof folder, "%.*s", length, rest) < SK_PATH_BYTES) {
            sk_strings_add(folders, folder);
        }
        rest += length;
    }
}

bool sk_folder_list(const char *folder, void (*visit)(const char *name, void *state), void *state)
{
    char name[SK_PATH_BYTES];
    WIN32_FIND_DATAW found;
    HANDLE listing = sk_path_join(name, folder, "*") ? FindFirstFileW(widen(name).text, &found)
                                                     : INVALID_HANDLE_VALUE;
    if (listing == INVALID_HANDLE_VALUE) {
        return false;
    }
    do {
        if (narrow(found.cFileName, name, sizeof name)) {
            visit(name, state);
        }
    } while (FindNextFileW(listing, &found));
    FindClose(listing);
    return true;
}

bool sk_folder_make(const char *folder)
{
    return CreateDirectoryW(widen(folder).text, NULL) || GetLastError() == ERROR_ALREADY_EXISTS;
}

/* Access lists are not read: a user's profile is private unless the user has opened it. */
sk_status sk_folder_check_private(const char *folder)
{
    (void)folder;
    return SK_OK;
}

bool sk_path_resolve(const char *path, char resolved[SK_PATH_BYTES])
{
    HANDLE file = CreateFileW(widen(path).text, 0, FILE_SHARE_READ | FILE_SHARE_WRITE, NULL,
                              OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, NULL);
    if (file == INVALID_HANDLE_VALUE) {
        return false;
    }
    wide_path wide;
    const DWORD length = GetFinalPathNameByHandleW(file, wide.text, SK_PATH_BYTES, 0);
    CloseHandle(file);
    return length > 0 && length < SK_PATH_BYTES && narrow(wide.text, resolved, SK_PATH_BYTES);
}

bool sk_file_stat(const char *path, sk_file_info *info)
{
    struct _stat64 status;
    if (_wstat64(widen(path).text, &status) != 0 || !(status.st_mode & _S_IFREG)) {
        return false;
    }
    *info = (sk_file_info){status.st_size, status.st_mtime};
    return true;
}

void sk_file_touch(const char *path)
{
    _wutime(widen(path).text, NULL);
}

void sk_file_remove(const char *path)
{
    DeleteFileW(widen(path).text);
}

bool sk_file_replace(const char *source, const char *target)
{
    return MoveFileExW(widen(source).text, widen(target).text, MOVEFILE_REPLACE_EXISTING);
}

FILE *sk_file_open(const char *path)
{
    return _wfopen(widen(path).text, L"rb");
}

FILE *sk_file_open_private(const char *path, sk_file_info *info)
{
    return sk_file_stat(path, info) ? sk_file_open(path) : NULL;
}

FILE *sk_file_create_unique(char *path)
{
    /* A clash only fails, because the file must be new. */
    static atomic_ulong counter;
    const unsigned long number = (GetCurrentProcessId() << 6) + counter++;
    snprintf(path + strlen(path) - strlen("XXXXXX"), sizeof "XXXXXX", "%06lx", number & 0xffffff);
    const int descriptor =
        _wopen(widen(path).text, _O_CREAT | _O_EXCL | _O_WRONLY | _O_BINARY, _S_IREAD | _S_IWRITE);
    FILE *file = descriptor < 0 ? NULL : _fdopen(descriptor, "wb");
    if (descriptor >= 0 && !file) {
        _close(descriptor);
        sk_file_remove(path);
    }
    return file;
}
